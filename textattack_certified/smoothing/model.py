"""What the two kinds of smoothed model share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from ..models.base import SMOOTHING, Classifier
from ..results.types import Details
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .votes import NO_CLASS, Draw, count_votes, generator

# The size of the vote that TextAttack sees as a smoothed model's scores.
WRAPPER_VOTES = 32
# Given a count, returns the base classifier's scores for that many new noisy copies of one text.
NoisyScores = Callable[[int], Array]


@dataclass(frozen=True)
class Requirement:
    """No allowed swaps change the answer if the class's probability is above `threshold`.

    `details` go into the text's record. A `reason` says why the text can never be certified.
    """

    threshold: float
    details: dict[str, Any] = field(default_factory=dict)
    reason: str | None = None


class SmoothedClassifier(Classifier):
    """The class that a base classifier most probably gives a noisy copy of the text."""

    bounds = (SMOOTHING,)

    @abstractmethod
    def sampler(self, text: str, rng: np.random.Generator) -> NoisyScores:
        """A source of independent samples for this text, with its noise from `rng`."""

    @abstractmethod
    def requirement(self, text: str, threat: ThreatModel) -> Requirement:
        """What the votes must show for this text to be certified. It draws no samples."""

    @abstractmethod
    def unsmoothed_scores(self, text: str) -> Array:
        """[1, classes]: what the base classifier gives the text itself, without noise."""

    def record_details(self, text: str) -> Details:
        (own,) = _votes(self.unsmoothed_scores(text))
        unsmoothed = None if own == NO_CLASS else self.labels.values[own]
        return {"unsmoothed_prediction": unsmoothed, **super().record_details(text)}

    def evidence(self, lower: float) -> dict[str, Any]:
        """What else a record should say, given a lower bound on the class's probability."""
        return {}

    def describe_ceiling(
        self, texts: Iterable[str], threat: ThreatModel, reach: float
    ) -> str | None:
        """A sentence on how many texts could be certified at all, if that needs no sampling.

        `reach` is the highest threshold that unanimous votes can pass.
        """
        return None

    def votes(self, text: str, seed: int, purpose: str) -> Draw:
        """A source of votes on this text. Each `purpose` has noise of its own."""
        sample = self.sampler(text, generator(text, seed, purpose))
        return lambda count: _votes(sample(count))

    def scores(self, texts: Sequence[str]) -> Array:
        """Each class's share of a small seeded vote, or NaN if no class got a vote.

        Half a vote is shared out by the mean softmax. It breaks ties, and gives an attack a signal
        to follow where the vote is unanimous.
        """
        rows = np.empty((len(texts), len(self.labels)))
        for row, text in zip(rows, texts, strict=True):
            sample = self.sampler(text, generator(text, 0, "wrapper"))
            base_scores = sample(WRAPPER_VOTES)
            counts = count_votes(_votes(base_scores), len(self.labels))
            finite_scores = np.nan_to_num(base_scores.astype(np.float64))
            mean_softmax = softmax(finite_scores, axis=1).mean(axis=0)
            row[:] = counts + mean_softmax / 2 if counts.any() else np.nan
        return rows / rows.sum(axis=1, keepdims=True)


def _votes(scores: Array) -> Array:
    """Each row's class. A row with a NaN votes for no class."""
    return np.where(np.isnan(scores).any(axis=1), NO_CLASS, scores.argmax(axis=1))
