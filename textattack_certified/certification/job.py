"""What the run loop needs from a predictor, a certifier or an attack."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from ..data.selection import Item
from ..models.base import Classifier
from ..results import Record, Verdict
from ..threat.model import ThreatModel


class Job(ABC):
    """A record must depend on its item and the settings alone, not on the rest of the chunk."""

    command: str
    # How much text `decide` likes to get at once. With 0 it gets one item.
    chunk_characters = 0

    def __init__(self, model: Classifier, threat: ThreatModel, **settings: Any) -> None:
        self.model, self.threat, self.settings = model, threat, settings

    def announce(self, items: Iterable[Item]) -> None:  # noqa: B027
        """Tell the user what can be known about these items before the work starts."""

    @abstractmethod
    def decide(self, items: Sequence[Item]) -> Iterable[Record]:
        """One record for each item, in order."""

    def record(
        self,
        item: Item,
        predicted: int | None,
        verdict: Verdict | None = None,
        counterexample: str | None = None,
        **details: Any,
    ) -> Record:
        names = self.model.labels.values
        label, prediction = (None if c is None else names[c] for c in (item.target, predicted))
        return Record(item.row, item.text, label, prediction, verdict, counterexample, details)


def already_lost(item: Item, predicted: int | None) -> Verdict | None:
    """The verdict of a text that the model does not get right as it is."""
    if predicted is None:
        return Verdict.ABSTAINED
    return None if item.target in (None, predicted) else Verdict.MISCLASSIFIED
