"""Which model a TextAttack log is about. A log names none, so it is known by its answers."""

from collections.abc import Callable
from pathlib import Path

from ...evasion.question import adapted_as_in
from ...models.base import Classifier
from ...models.loading import given_labels_in, load_model
from ...models.methods import external_classifier
from ...runs.locations import model_source
from ...runs.stored_names import short_name
from ...support.errors import InputError
from ..collected import folders_of
from ..evaluations import Evaluation, ReportedRun
from ..wording import counted
from .reading import LoggedAttack, as_pairs, as_records, changed_text, text_key

# A log fits a model that made this share of the same predictions. A vote can differ by chance.
_LEAST_AGREEMENT = 0.99
_LEAST_AGREEMENT_OF_VOTES = 0.8
# This many of its successes are replayed, and as many of its failures.
_REPLAYED = 20
# An attack ends near the boundary, where TextAttack's batches can round the other way.
_LEAST_AGREEMENT_ON_REPLAY = 0.9


class LogMatch:
    """How well a log fits one evaluation.

    Attributes:
        log: The log as a run of that evaluation.
        agreement: Of the `matched` rows, whose texts it has, the share with its prediction.
        breaks: The successes that the model's certificates say cannot exist.
        replayed: Whether the model gives the log's answers on changed texts. None if not at hand.
    """

    def __init__(
        self, name: str, rows: list[LoggedAttack], evaluation: Evaluation, others: list[Evaluation]
    ) -> None:
        self.evaluation = evaluation
        self.model = evaluation.model_fingerprint
        known = {text_key(each.text): each for run in evaluation.own_runs for each in run.records}
        first = evaluation.own_runs[0]
        self.rows = rows = as_pairs(rows) if first.threat.change else rows
        records = as_records(rows, known, first.summary["model"]["labels"], first.threat)
        self.log = ReportedRun(f"log {name}", records)
        self.log.threat = first.threat
        same = [
            record.prediction == own.prediction
            for record in records
            if (own := known.get(text_key(record.text)))
        ]
        self.matched = len(same)
        self.agreement = sum(same) / max(len(same), 1)
        needed = _LEAST_AGREEMENT_OF_VOTES if evaluation.is_smoothed else _LEAST_AGREEMENT
        self.agrees = self.agreement >= needed
        self.breaks = evaluation.ruled_out(self.log.successes, others)
        self.replayed: bool | None = None

    def rank(self) -> tuple[bool, int, tuple[str, str]]:
        """Among one model's evaluations: one with certificates, and then with most of the rows."""
        has_certificates = bool(self.evaluation.certificates)
        return has_certificates, self.matched, self.evaluation.own_runs[0].sort_key


def model_at_hand(evaluation: Evaluation) -> Classifier | None:
    """The very model, if its files can be found. A report never runs the user's code."""
    results = evaluation.own_runs[0].results
    described = results.summary["model"]
    try:
        source = model_source(described, folders_of(results)[0])
        if source is None:
            return None
        if isinstance(source, Path):
            model = load_model(source)
        else:
            model = external_classifier(source, given_labels_in(described))
        if "change" in results.summary["threat_model"]:
            model = model.for_pairs()
        model = adapted_as_in(described, model)
    except InputError:
        return None
    return model if model.fingerprint == described["fingerprint"] else None


def attribute(
    name: str,
    rows: list[LoggedAttack],
    evaluations: list[Evaluation],
    model_of: Callable[[Evaluation], Classifier | None],
) -> tuple[LogMatch | None, list[str]]:
    """The evaluation that a log belongs to, if any, and what a reader must know of that choice.

    Among equals it is the first of `evaluations`: a log's place among the arguments is then the
    user's only way to say. That place never decides whether a certificate counts as broken.
    """
    matches = [LogMatch(name, rows, each, evaluations) for each in evaluations]
    for match in matches:
        if (match.agrees or match.breaks) and (model := model_of(match.evaluation)):
            match.replayed = _replayed(match, model)
    agreeing = [match for match in matches if match.agrees]
    if confirmed := [match for match in matches if match.replayed]:
        candidates = [match for match in confirmed if match.breaks] or confirmed
    else:
        # A log that shows no answers for its changed texts is taken at its word.
        has_answers = any(row.answer is not None for row in rows)
        candidates = [match for match in agreeing if match.replayed is None or not has_answers]
        _refuse_if_in_doubt(name, candidates)

    best = max((match.agreement for match in candidates), default=None)
    models = list(dict.fromkeys(match.model for match in candidates if match.agreement == best))
    chosen = max(
        (match for match in candidates if match.model == models[0]), key=LogMatch.rank, default=None
    )
    others = {match.model: match for match in agreeing if match.model not in models}
    notes = [
        _not_held_against(name, match)
        for match in others.values()
        if not chosen or (match.breaks and match.replayed is None)
    ]
    if chosen and len(models) > 1:
        notes.append(
            f"{name} fits the answers of {len(models)} models equally well, and was taken as an "
            f"attack on {short_name(chosen.evaluation.name)}. Give a log right after its model's "
            "results."
        )
    return chosen, notes


def _replayed(match: LogMatch, model: Classifier) -> bool:
    """A proof allows no break. So one that replays is real, and one that does not is another's."""

    def answers(texts: list[str]) -> list[int]:
        """The classes that TextAttack would log. A smoothed model's vote for it is seeded."""
        return model.scores(texts).argmax(axis=1).tolist() if texts else []

    if match.breaks and not match.evaluation.is_smoothed:
        found = answers([record.counterexample or "" for record in match.breaks])
        logged = [record.prediction for record in match.breaks]
        return [model.labels.values[answer] for answer in found] != logged
    if not match.agrees:
        return False
    pairs = list(zip(match.rows, match.log.records, strict=True))
    for success in (True, False):
        of_kind = [(row, record) for row, record in pairs if row.is_success == success]
        sample = of_kind[:: max(len(of_kind) // _REPLAYED, 1)][:_REPLAYED]
        found = answers([changed_text(each.text, row, match.log.threat) for row, each in sample])
        same = sum(row.shows(answer) for (row, _), answer in zip(sample, found, strict=True))
        if same < _LEAST_AGREEMENT_ON_REPLAY * len(sample):
            return False
    return True


def _refuse_if_in_doubt(name: str, candidates: list[LogMatch]) -> None:
    """The log of one model shows nothing about another, and a guess could hide a false proof."""
    models = {match.model for match in candidates}
    broken = next((match for match in candidates if match.breaks), None)
    if broken and len(models) > 1:
        raise InputError(
            f"{name} fits the predictions of {len(models)} models, and replaying it could not tell "
            f"which it attacked. If that was {broken.evaluation.name}, it broke "
            f"{counted(len(broken.breaks), 'certified text')}. Report it with the results of its "
            "own model alone."
        )


def _not_held_against(name: str, match: LogMatch) -> str:
    cause = "which gives other answers on its changed texts"
    if match.replayed is None:
        cause = "which is not at hand, and another model gives its answers"
    would = f", where it would break {counted(len(match.breaks), 'certificate')}"
    return (
        f"{name} has the predictions of {short_name(match.evaluation.name)}, {cause}. It was not "
        f"taken as an attack on that model{would if match.breaks else ''}."
    )
