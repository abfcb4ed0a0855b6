"""Which model a TextAttack log is about. A log names none, so it is known by its answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...models.base import Classifier
from ...results import Record
from ...runs.stored_names import short_name
from ...support.errors import InputError
from ..analysis.crosscheck import broken_certificates
from ..evaluations import Study
from ..wording import counted
from .reading import LogRow, as_records, changed_text, text_key
from .replay import answers

T = TypeVar("T")
# A log fits a model that made this share of the same predictions. A vote can differ by chance.
_LEAST_AGREEMENT = 0.99
_LEAST_AGREEMENT_OF_VOTES = 0.8
# This many of its successes are replayed, and as many of its failures.
_REPLAYED = 20
# An attack ends near the boundary, where TextAttack's batches can round the other way.
_LEAST_AGREEMENT_ON_REPLAY = 0.9


@dataclass
class Fit:
    """A log's rows as a study's records.

    Attributes:
        agreement: The share of the `matched` rows, which the study has, with its prediction.
        breaks: The successes that the model's certificates say cannot exist.
        replayed: Whether the model gives the log's answers on changed texts. None if not at hand.
    """

    study: Study
    records: list[Record]
    matched: int
    agreement: float
    breaks: list[Record]
    replayed: bool | None = None

    @property
    def model(self) -> str:
        return self.study.model["fingerprint"]

    @property
    def agrees(self) -> bool:
        needed = _LEAST_AGREEMENT_OF_VOTES if self.study.votes else _LEAST_AGREEMENT
        return self.agreement >= needed

    def merit(self) -> tuple[Any, ...]:
        """Among one model's studies: one with certificates, and then with most of the rows."""
        has_certificates = bool(self.study.of("certify"))
        return has_certificates, self.matched, self.study.own_runs[0].sort_key


def attribute(
    name: str,
    rows: list[LogRow],
    studies: list[Study],
    model_of: Callable[[Study], Classifier | None],
) -> tuple[Fit | None, list[str]]:
    """The study that a log belongs to, if any, and what a reader must know of that choice.

    Among equals it is the first of `studies`: a log's place among the arguments is then the user's
    only way to say. That place never decides whether a certificate counts as broken.
    """
    fits = [_fit(study, rows, studies) for study in studies]
    for fit in fits:
        if (fit.agrees or fit.breaks) and (model := model_of(fit.study)):
            fit.replayed = _replayed(fit, rows, model)
    agreeing = [fit for fit in fits if fit.agrees]
    if confirmed := [fit for fit in fits if fit.replayed]:
        candidates = [fit for fit in confirmed if fit.breaks] or confirmed
    else:
        # A log that shows no answers for its changed texts is taken at its word.
        has_answers = any(row.answer is not None for row in rows)
        candidates = [fit for fit in agreeing if fit.replayed is None or not has_answers]
        _refuse_if_in_doubt(name, candidates)

    best = max((fit.agreement for fit in candidates), default=None)
    models = list(dict.fromkeys(fit.model for fit in candidates if fit.agreement == best))
    chosen = max((fit for fit in candidates if fit.model == models[0]), key=Fit.merit, default=None)
    others = {fit.model: fit for fit in agreeing if fit.model not in models}
    notes = [
        _not_held_against(name, fit)
        for fit in others.values()
        if not chosen or (fit.breaks and fit.replayed is None)
    ]
    if chosen and len(models) > 1:
        notes.append(
            f"{name} fits the answers of {len(models)} models equally well, and was taken as an "
            f"attack on {short_name(chosen.study.name)}. Give a log right after its model's "
            "results."
        )
    return chosen, notes


def _fit(study: Study, rows: list[LogRow], studies: list[Study]) -> Fit:
    known = {text_key(record.text): record for run in study.own_runs for record in run.records}
    records = as_records(rows, known, study.model["labels"], study.threat_for())
    agrees = [
        record.prediction == own.prediction
        for record in records
        if (own := known.get(text_key(record.text)))
    ]
    agreement = sum(agrees) / max(len(agrees), 1)
    return Fit(study, records, len(agrees), agreement, broken_certificates(records, study, studies))


def _replayed(fit: Fit, rows: list[LogRow], model: Classifier) -> bool:
    """A proof allows no break. So one that replays is real, and one that does not is another's."""
    if fit.breaks and not fit.study.votes:
        found = answers(model, [record.counterexample or "" for record in fit.breaks])
        pairs = zip(fit.breaks, found, strict=True)
        return any(model.labels.values[answer] != record.prediction for record, answer in pairs)
    if not fit.agrees:
        return False
    threat = fit.study.threat_for()
    for success in (True, False):
        pairs_of_kind = zip(rows, fit.records, strict=True)
        sample = _spread([pair for pair in pairs_of_kind if pair[0].is_success == success])
        found = answers(model, [changed_text(record.text, row, threat) for row, record in sample])
        same = sum(row.shows(answer) for (row, _), answer in zip(sample, found, strict=True))
        if same < _LEAST_AGREEMENT_ON_REPLAY * len(sample):
            return False
    return True


def _spread(items: Sequence[T]) -> list[T]:
    return list(items[:: max(len(items) // _REPLAYED, 1)][:_REPLAYED])


def _refuse_if_in_doubt(name: str, candidates: list[Fit]) -> None:
    """The log of one model shows nothing about another, and a guess could hide a false proof."""
    models = {fit.model for fit in candidates}
    broken = next((fit for fit in candidates if fit.breaks), None)
    if broken and len(models) > 1:
        raise InputError(
            f"{name} fits the predictions of {len(models)} models, and replaying it could not tell "
            f"which it attacked. If that was {broken.study.name}, it broke "
            f"{counted(len(broken.breaks), 'certified text')}. Report it with the results of its "
            "own model alone."
        )


def _not_held_against(name: str, fit: Fit) -> str:
    cause = "which gives other answers on its changed texts"
    if fit.replayed is None:
        cause = "which is not at hand, and another model gives its answers"
    would = f", where it would break {counted(len(fit.breaks), 'certificate')}" * bool(fit.breaks)
    return (
        f"{name} has the predictions of {short_name(fit.study.name)}, {cause}. It was not taken as "
        f"an attack on that model{would}."
    )
