"""Comparing attacks with certificates."""

from dataclasses import dataclass, field
from typing import Any

from ...results import EXHAUSTIVE, Record, Verdict
from ...support.errors import excerpt
from ..evaluations import Run, Study, example_key
from ..logs.reading import SAME_ANSWER
from ..logs.replay import model_at_hand
from ..wording import successes_outside
from .covering import Cover, describe_cover, find_cover

# Smoothing promises a rate of false certificates. More than chance explains at this level is a bug.
_EXCESS_LEVEL = 1e-3

# Successes outside a threat, each with the way in which it is.
Outside = list[tuple[Record, str]]


@dataclass
class Finding:
    """One attack beside the certificates for the same rows.

    Attributes:
        reference: The certificates whose figures stand beside the attack's.
        held_to: The run by whose threat the successes were judged: the reference, if there is one.
        successes: The records with a counterexample, less those that are `noise`.
        certified: How many of the attack's rows the reference certified, if it has them all.
        missed: The counterexamples that an exact reference found and the attack did not.
        outside: The successes outside that threat, each with the way in which it is.
        cover: The threat that would cover those.
        noise: A log's successes over a smoothed model that fresh votes did not confirm.
        unconfirmed: Such successes that could not be tried, because the model was not found.
        conflicts: The successes on texts that were certified against them.
        unsound: Whether there are more conflicts than the certificates allow.
    """

    reference: Run | None = None
    held_to: Run | None = None
    successes: list[Record] = field(default_factory=list)
    certified: int | None = None
    missed: int | None = None
    outside: Outside = field(default_factory=list)
    cover: Cover | None = None
    noise: int = 0
    unconfirmed: int = 0
    conflicts: list[Record] = field(default_factory=list)
    unsound: bool = False


def cross_check(attack: Run, study: Study, studies: list[Study]) -> Finding:
    """Compare an attack with every certificate of its model, on any data and under any threat."""
    finding = Finding()
    successes = [record for record in attack.records if record.counterexample is not None]
    if attack.is_log and study.votes:
        confirmed = _confirmed_by_votes(successes, study)
        if confirmed is None:
            finding.unconfirmed = len(successes)
        else:
            finding.noise = len(successes) - len(confirmed)
            successes = confirmed
    finding.successes = successes

    finding.held_to, finding.outside = _nearest_threat(attack, successes, study)
    if finding.held_to and finding.held_to.command == "certify":
        finding.reference = finding.held_to
    if finding.outside:
        finding.cover = find_cover([record for record, _ in finding.outside], attack.recipe)
    _compare_with_reference(attack, finding)

    if not finding.unconfirmed:
        conflicting = set()
        for certificates in _certificates_of_model(study, studies):
            broken = _broken(certificates, successes)
            conflicting |= set(map(id, broken))
            finding.unsound |= _are_too_many(broken, certificates, attack)
        finding.conflicts = [record for record in successes if id(record) in conflicting]
    return finding


def _nearest_threat(
    attack: Run, successes: list[Record], study: Study
) -> tuple[Run | None, Outside]:
    """The run to hold an attack to, and the successes that lie outside that run's threat.

    One of our searches goes with the certificates under its own threat. A recipe or a log goes with
    those that cover most of its successes, and then with the recipe's own or the widest cap.
    """
    if attack.is_unconfined:
        runs = study.certificates or (study.own_runs if attack.is_log else [attack])
    else:
        runs = [run for run in study.certificates if run.threat_key == attack.threat_key]
        runs = runs or [attack]
    one_of_each = {run.threat_key: run for run in runs}
    outside = {key: _outside(run, successes) for key, run in one_of_each.items()}

    def merit(run: Run) -> tuple[Any, ...]:
        found = [run.by_example.get(example_key(record)) for record in attack.records]
        verdicts = [record.verdict for record in found if record]
        return (
            -len(outside[run.threat_key]),
            run.described["table"] == attack.recipe,
            run.cap,
            len(verdicts),
            len(verdicts) - verdicts.count(Verdict.UNKNOWN),
            _is_exact(run),
            verdicts.count(Verdict.CERTIFIED),
        )

    best = max(runs, key=merit, default=None)
    return best, outside[best.threat_key] if best else []


def _outside(run: Run, successes: list[Record]) -> Outside:
    return [
        (record, violation)
        for record in successes
        if run.threat
        and (violation := run.threat.violation(record.text, record.counterexample or ""))
    ]


def _is_exact(run: Run) -> bool:
    return run.settings.get("bound") in ("exact", EXHAUSTIVE)


def _compare_with_reference(attack: Run, finding: Finding) -> None:
    """Fill in `certified` and `missed`, if the reference has all the attack's rows."""
    reference = finding.reference
    keys = [example_key(record) for record in attack.records]
    if reference is None or not all(key in reference.by_example for key in keys):
        return
    verdicts = [reference.by_example[key].verdict for key in keys]
    finding.certified = verdicts.count(Verdict.CERTIFIED)
    if _is_exact(reference) and not finding.outside:
        finding.missed = sum(
            record.counterexample is None
            for record, verdict in zip(attack.records, verdicts, strict=True)
            if verdict is Verdict.FALSIFIED
        )


def _certificates_of_model(study: Study, studies: list[Study]) -> list[Run]:
    """A text that one attacker breaks can still be certified against another, so parts count."""
    model = study.model.get("fingerprint")
    same_model = [other for other in studies if other.model.get("fingerprint") == model]
    return [run for other in same_model for run in other.certificates]


def broken_certificates(records: list[Record], study: Study, studies: list[Study]) -> list[Record]:
    """The successes among the records that a certificate of the study's model rules out."""
    successes = [record for record in records if record.counterexample is not None]
    runs = _certificates_of_model(study, studies)
    return list({id(each): each for run in runs for each in _broken(run, successes)}.values())


def _on_certified_texts(certificates: Run, records: list[Record]) -> list[Record]:
    certified = {
        (record.text, record.prediction)
        for record in certificates.records
        if record.verdict is Verdict.CERTIFIED
    }
    return [record for record in records if (record.text, record.prediction) in certified]


def _broken(certificates: Run, successes: list[Record]) -> list[Record]:
    """The successes that these certificates say cannot exist."""
    return [
        record
        for record in _on_certified_texts(certificates, successes)
        if certificates.threat
        and certificates.threat.violation(record.text, record.counterexample or "") is None
    ]


def _are_too_many(broken: list[Record], certificates: Run, attack: Run) -> bool:
    """A proof allows none. Smoothing allows a share of the certificates that were attacked."""
    if not broken or certificates.confidence is None:
        return bool(broken)
    from scipy.stats import binomtest

    # Either the certificate or the confirmation of the attack may be wrong, each at its own rate.
    rate = (1 - certificates.confidence) + (1 - (attack.confidence or certificates.confidence))
    attacked = [record for record in attack.records if "error" not in record.details]
    trials = {record.text for record in _on_certified_texts(certificates, attacked + broken)}
    failures = {record.text for record in broken}
    test = binomtest(len(failures), len(trials), min(rate, 1.0), alternative="greater")
    return bool(test.pvalue < _EXCESS_LEVEL)


def _confirmed_by_votes(successes: list[Record], study: Study) -> list[Record] | None:
    """The successes that fresh votes confirm, or None if the model is not at hand."""
    from ...runs.jobs import predictor
    from ...runs.options import Options

    if not (model := model_at_hand(study)):
        return None
    confidence = max(run.confidence or 0 for run in study.runs)
    voter = predictor(model, Options(confidence=confidence))
    confirmed = []
    for record in successes:
        found = voter.classify(record.counterexample or "", purpose="confirm")
        if found is not None and model.labels.values[found] != record.prediction:
            confirmed.append(record)
    return confirmed


def describe_conflicts(finding: Finding) -> str:
    first = finding.conflicts[0]
    if finding.unsound:
        meaning = "Unless it attacked another model, this is a bug in the certifier. Report it."
    else:
        meaning = "That is no more than the confidence level allows."
    return (
        f"broke {len(finding.conflicts)} certified texts from inside the threat model, such as "
        f"{excerpt(first.text, 200)} with {excerpt(first.counterexample, 200)}. {meaning}"
    )


def describe(attack: Run, study: Study, finding: Finding) -> list[str]:
    """What a reader must know beside this attack's figures, its conflicts aside."""
    notes = []
    if finding.outside and finding.held_to:
        count = len(finding.outside)
        record, why = finding.outside[0]
        whose = "the certificate's" if finding.reference else "the model's"
        notes.append(
            f"{successes_outside(count, len(finding.successes))} {whose} threat, "
            f"{finding.held_to.threat_and_cap} (row {record.index}: {why}). "
            + describe_cover(finding.cover, count, attack.recipe)
        )
    if finding.noise:
        share = attack.figures["attack_accuracy"] + finding.noise / len(attack.records)
        notes.append(
            f"{finding.noise} successes did not hold up under fresh votes, and are not held "
            f"against the certificates. Without them, its accuracy would be {share:.2%}."
        )
    if finding.unconfirmed:
        notes.append(
            f"{finding.unconfirmed} successes may be noise: the model was not found where it was "
            "certified, so they were neither confirmed nor held against the certificates."
        )
    if same := sum(record.details.get("reason") == SAME_ANSWER for record in attack.records):
        notes.append(f"{same} logged successes left the answer as it was, and count as failures.")
    if errors := attack.figures["errors"]:
        notes.append(f"{errors} texts could not be attacked, and do not count as robust.")
    if finding.reference and finding.certified is None:
        notes.append(
            "some of its rows were not certified. Use the same --sample and --seed for both."
        )
    if not study.own_runs:
        notes.append("no results here have its texts and answers, so it was not cross-checked.")
    return notes
