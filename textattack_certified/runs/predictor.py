"""Predicting with any model whose scores are its answer. It may be random, or give NaN."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..data.item import Item
from ..results import Record
from ..support.arrays import Array
from .job import Job, ModelType

# For a swap that changes nothing to count as a success, this many answers before it must all be
# one class, and as many after it another. That has a probability of about one in a million at most.
_REPEATS = 10


class Predictor(Job[ModelType]):
    """The class with the highest score. Scores with a NaN are no prediction."""

    command = "predict"

    def classify(self, text: str, purpose: str = "predict") -> int | None:
        """The class that the model gives the text every time it is asked, or None.

        An attack confirms its successes with this, and must not win on the model's own noise.
        A model that votes draws anew for each `purpose`.
        """
        repeats = 1 if self.model.deterministic else _REPEATS
        answers = set(map(_best_class, self.model.independent_scores([text] * repeats)))
        return answers.pop() if len(answers) == 1 else None

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        all_scores = self.model.independent_scores([item.text for item in items])
        for item, scores in zip(items, all_scores, strict=True):
            best = _best_class(scores)
            if best is None:
                yield self.record(item, None, reason="the model's scores are not numbers")
            else:
                probability = float(self.model.probability(scores, best))
                yield self.record(item, best, probability=round(probability, 6))


def _best_class(scores: Array) -> int | None:
    return None if np.isnan(scores).any() else int(scores.argmax())
