"""Comparing attacks with certificates."""

from ...results import Record, Verdict
from ...runs.jobs import predictor
from ...runs.options import Options
from ...support.errors import excerpt
from ...threats.model import FIXED_TEXT
from ..evaluations import Evaluation, OwnRun, ReportedRun, example_key
from ..logs.attribution import model_at_hand
from ..logs.reading import SAME_ANSWER
from ..wording import not_attacked
from .covering import describe_outside, find_cover

# Smoothing promises a rate of false certificates. More than chance explains at this level is a bug.
_EXCESS_LEVEL = 1e-3


def cross_check(
    attack: ReportedRun, evaluation: Evaluation, evaluations: list[Evaluation], has_texts: bool
) -> list[str]:
    """Compare an attack with every certificate of its model, on any data and under any threat.

    Fills in `attack.cross_check`, and returns what a reader must know beside the attack's figures.
    If it broke certificates, the first note says so. Only with `has_texts` do they quote any.
    """
    found = attack.cross_check
    on_votes: list[str] = []
    are_real = True
    if evaluation.is_smoothed and not isinstance(attack, OwnRun):
        are_real, on_votes = _drop_noise(attack, evaluation)
    notes = []
    if are_real and (conflicts := evaluation.ruled_out(attack.successes, evaluations)):
        found.conflicts = conflicts
        runs = evaluation.certificates_of_model(evaluations)
        found.unsound = any(_broke_too_many(attack, certificates) for certificates in runs)
        notes.append(_describe_conflicts(conflicts, found.unsound, has_texts))

    _hold_to_nearest_threat(attack, evaluation)
    judge = found.judged_by
    has_certificates = judge is not None and judge.command == "certify"
    if judge and found.outside:
        found.cover = find_cover([record for record, _ in found.outside], attack.attack_recipe)
        record, why = found.outside[0]
        whose = "the certificate's" if has_certificates else "the model's"
        example = f"row {record.index}" + f": {why}" * has_texts
        threat = f"{whose} threat, {judge.threat_and_cap} ({example})"
        counts = len(found.outside), len(attack.successes)
        notes.append(describe_outside(*counts, threat, found.cover, attack.attack_recipe))
        if any(why.endswith(FIXED_TEXT) for _, why in found.outside):
            notes[-1] += " Only --change both covers changes to either text."
    notes += on_votes
    if same := sum(record.details.get("reason") == SAME_ANSWER for record in attack.records):
        notes.append(f"{same} logged successes left the answer as it was, and count as failures.")
    if errors := attack.figures["errors"]:
        notes.append(not_attacked(errors))
    if judge and has_certificates and not _count_verdicts(attack, judge):
        notes.append(
            "some of its rows were not certified. Use the same --sample and --seed for both."
        )
    if not evaluation.own_runs:
        notes.append("no results here have its texts and answers, so it was not cross-checked.")
    return notes


def _hold_to_nearest_threat(attack: ReportedRun, evaluation: Evaluation) -> None:
    """Fill in `judged_by` and `outside`.

    One of our searches goes with the certificates under its own threat. A stock attack goes with
    those that cover most of its successes, and then with its recipe's own or the widest cap.
    """
    runs = evaluation.certificates
    if isinstance(attack, OwnRun):
        if not attack.is_stock_attack:
            runs = [run for run in runs if run.threat_key == attack.threat_key]
        runs = runs or [attack]
    runs = runs or evaluation.own_runs
    outside = {
        key: [(record, why) for record in attack.successes if (why := run.violation(record))]
        for key, run in {run.threat_key: run for run in runs}.items()
    }

    def nearness(run: OwnRun) -> tuple[float, ...]:
        found = [run.by_example.get(example_key(record)) for record in attack.records]
        verdicts = [record.verdict for record in found if record]
        return (
            -len(outside[run.threat_key]),
            run.threat_summary["table"] == attack.attack_recipe,
            run.cap,
            len(verdicts),
            len(verdicts) - verdicts.count(Verdict.UNKNOWN),
            run.is_exact,
            verdicts.count(Verdict.CERTIFIED),
        )

    if nearest := max(runs, key=nearness, default=None):
        attack.cross_check.judged_by = nearest
        attack.cross_check.outside = outside[nearest.threat_key]


def _count_verdicts(attack: ReportedRun, certificates: OwnRun) -> bool:
    """Fill in `certified` and `missed`. Returns False if the certificates lack one of the texts."""
    keys = [example_key(record) for record in attack.exposed]
    if not all(key in certificates.by_example for key in keys):
        return False
    verdicts = [certificates.by_example[key].verdict for key in keys]
    attack.cross_check.certified = verdicts.count(Verdict.CERTIFIED)
    if certificates.is_exact and not attack.cross_check.outside:
        attack.cross_check.missed = sum(
            record.counterexample is None
            for record, verdict in zip(attack.exposed, verdicts, strict=True)
            if verdict is Verdict.FALSIFIED
        )
    return True


def _broke_too_many(attack: ReportedRun, certificates: OwnRun) -> bool:
    """A proof allows none. Smoothing allows a share of the certificates that were attacked."""
    broken = certificates.ruled_out(attack.successes)
    if not broken or certificates.confidence is None:
        return bool(broken)
    from scipy.stats import binomtest

    # Either the certificate or the confirmation of the attack may be wrong, each at its own rate.
    rate = (1 - certificates.confidence) + (1 - (attack.confidence or certificates.confidence))
    attacked = [record for record in attack.records if "error" not in record.details]
    trials = {record.text for record in certificates.certified_among(attacked + broken)}
    failures = {record.text for record in broken}
    test = binomtest(len(failures), len(trials), min(rate, 1.0), alternative="greater")
    return bool(test.pvalue < _EXCESS_LEVEL)


def _drop_noise(log: ReportedRun, evaluation: Evaluation) -> tuple[bool, list[str]]:
    """Keep the successes that fresh votes confirm. Returns whether the model voted, and notes."""
    logged = len(log.successes)
    if not (model := model_at_hand(evaluation)):
        note = (
            f"{logged} successes may be noise: the model was not found where it was certified, so "
            "they were neither confirmed nor held against the certificates."
        )
        return False, [note] if logged else []
    confidence = max(run.confidence or 0 for run in evaluation.runs)
    voter = predictor(model, Options(confidence=confidence))

    def holds(success: Record) -> bool:
        found = voter.classify(success.counterexample or "", purpose="confirm")
        return found is not None and model.labels.values[found] != success.prediction

    log.successes = list(filter(holds, log.successes))
    if not (noise := logged - len(log.successes)):
        return True, []
    share = log.figures["attack_accuracy"] + noise / len(log.records)
    return True, [
        f"{noise} successes did not hold up under fresh votes, and are not held against the "
        f"certificates. Without them, its accuracy would be {share:.2%}."
    ]


def _describe_conflicts(conflicts: list[Record], unsound: bool, has_texts: bool) -> str:
    first = conflicts[0]
    example = f"row {first.index}"
    if has_texts:
        example = f"{excerpt(first.text, 200)} with {excerpt(first.counterexample, 200)}"
    if unsound:
        meaning = "Unless it attacked another model, this is a bug in the certifier. Report it."
    else:
        meaning = "That is no more than the confidence level allows."
    return (
        f"broke {len(conflicts)} certified texts from inside the threat model, such as "
        f"{example}. {meaning}"
    )
