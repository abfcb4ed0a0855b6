"""What the run loop needs from a predictor, a certifier or an attack."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar, Unpack

from ..data.item import Item
from ..models.base import Classifier
from ..results import Record, Verdict
from ..results.types import Details
from ..threats.model import ThreatModel
from .options import Options

ModelType = TypeVar("ModelType", bound=Classifier)


class Job(ABC, Generic[ModelType]):
    """A record must depend on its item and the settings alone, not on the rest of the chunk."""

    command: ClassVar[str] = "certify"
    # The options that it uses, besides the seed. Any other is refused.
    accepts: ClassVar[tuple[str, ...]] = ()
    # How much text `decide` likes to get at once. With 0 it gets one item.
    chunk_characters = 0
    # A job that works ahead wants a small first chunk, since nothing overlaps with that one.
    first_chunk_share = 1.0

    def __init__(self, model: ModelType, threat: ThreatModel, options: Options) -> None:
        options.refuse_all_but(self.accepts, model.kind)
        self.model = model
        self.threat = threat
        self.seed = options.seed
        # All else that the records depend on. The summary shows it, and resuming compares it.
        self.settings: dict[str, Any] = {}

    def announce(self, items: Iterable[Item]) -> None:
        """Tell the user what can be known about these items before the work starts."""

    @abstractmethod
    def decide(self, items: Sequence[Item]) -> Iterable[Record]:
        """One record for each item, in order."""

    def decide_chunks(self, chunks: Iterable[Sequence[Item]]) -> Iterator[Record]:
        """`decide` for each chunk in turn. A job may start on one before it ends the last."""
        for chunk in chunks:
            yield from self.decide(chunk)

    def record(
        self,
        item: Item,
        predicted: int | None,
        verdict: Verdict | None = None,
        counterexample: str | None = None,
        **details: Unpack[Details],
    ) -> Record:
        names = self.model.labels.values
        label = None if item.target is None else names[item.target]
        prediction = None if predicted is None else names[predicted]
        details |= self.model.record_details(item.text)
        return Record(item.row, item.text, label, prediction, verdict, counterexample, details)


def verdict_if_not_correct(item: Item, predicted: int | None) -> Verdict | None:
    """`abstained` or `misclassified`, or None if the model gets the text right as it is."""
    if predicted is None:
        return Verdict.ABSTAINED
    return None if item.target in (None, predicted) else Verdict.MISCLASSIFIED
