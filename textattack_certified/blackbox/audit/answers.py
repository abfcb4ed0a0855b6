"""Asking a classifier about strings, and finding out whether its answers can be relied on.

A string's answer is the one that it gets alone. Where the model's code is known, a batch gives the
same one up to rounding, and a search takes its word where the margin is wide. Any other code is
asked about each string alone as well.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...models.base import Classifier, margins
from ...support.arrays import Array

# An answer from a batch is asked for again alone if its margin is below this.
NARROW = 0.05
# Where texts share batches, a margin may differ by this much from the one that it has alone.
BATCH_ROUNDING = 1e-4
# A sum whose order depends on threads, as in a random forest, can differ by this much.
_SUM_ROUNDING = 1e-9
# Past this margin a float32 probability is too coarse for two margins to be compared.
_SATURATED = 8.0
_PROBE_REPEATS = 48
_REPEATS = 3
# It is longer than most sentences, so a model that pads its batches has to pad them.
_PROBE = (
    "The first half of the story is good and the second half is bad, so that in the end it is "
    "hard to say whether the people who came to see it on that day had a fine time or a poor one."
)


class Answers:
    """The scores of one model.

    Attributes:
        shares_batches: Whether strings of several texts may go into one batch. A model whose code
            is the user's gets those of one text, so that no text can change another's record.
        may_read_its_batch: Whether an answer could depend on the other strings of its batch.
        tie: Where batches are shared, a margin up to this certifies nothing.
    """

    def __init__(self, model: Classifier) -> None:
        self._model = model
        self.shares_batches = model.deterministic
        self.may_read_its_batch = model.may_read_its_batch
        self.tie = max(BATCH_ROUNDING, model.allowance) if self.shares_batches else -np.inf

    def input_keys(self, strings: Sequence[str]) -> Sequence[str]:
        return self._model.input_keys(strings)

    def together(self, strings: Sequence[str]) -> Array:
        return self._model.bulk_scores(strings)

    def alone(self, string: str) -> Array:
        return self._model.scores([string])[0]

    @cached_property
    def is_random(self) -> bool:
        """Whether a fixed sentence shows that the model is random. No texts of the run count."""
        if self._model.deterministic:
            return False
        return not self.repeats(_PROBE, self.alone(_PROBE), _PROBE_REPEATS)

    def repeats(self, string: str, scores: Array, times: int = _REPEATS) -> bool:
        """Whether the string, which got these scores alone, gets them every time."""
        if self._model.deterministic:
            return True
        again = (self.alone(string) for _ in range(times - 1))
        return all(np.allclose(each, scores, _SUM_ROUNDING, 0, equal_nan=True) for each in again)

    def drift(self, string: str, own: int, alone: Array, in_batch: Array) -> float:
        """How far a batch moves the string's margin. Rounding that `tie` allows for counts as 0."""
        rows = [alone, in_batch]
        if not self.shares_batches:
            rows.append(self.together([string, _PROBE])[0])
        found = np.clip(margins(np.array(rows), own), -_SATURATED, _SATURATED)
        spread = float(np.nan_to_num(np.ptp(found), nan=np.inf))
        return 0.0 if spread <= self.tie else spread

    def rank(self, string: str, own: int, margin: float) -> float:
        """A margin to order swaps by, which is the same whichever batch it came from.

        From a shared batch it is rounded coarsely. One that could round either way is asked alone.
        """
        if not self.shares_batches:
            return margin
        steps = margin / NARROW
        if abs(steps % 1 - 0.5) * NARROW <= BATCH_ROUNDING:
            steps = float(margins(self.alone(string), own)) / NARROW
        return float(np.round(steps))
