"""Predicting with any model whose scores are its answer."""

from collections.abc import Iterator, Sequence

from ..data.item import Item
from ..results import Record
from ..support.arrays import Array
from .job import Job, ModelType


class Predictor(Job[ModelType]):
    """The class with the highest score."""

    command = "predict"

    def classify(self, text: str, purpose: str = "predict") -> int | None:
        """One text's class. A model that votes may abstain, and draws anew for each `purpose`."""
        return int(self.model.scores([text]).argmax())

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        all_scores: Array = self.model.scores([item.text for item in items])
        for item, scores in zip(items, all_scores, strict=True):
            probability = round(float(scores.max()), 6)
            yield self.record(item, int(scores.argmax()), probability=probability)
