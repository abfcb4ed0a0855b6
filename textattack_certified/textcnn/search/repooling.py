"""Logits of a series of texts, each of which differs from the last in a few words."""

import numpy as np

from ...kernels.compiling import jit
from ...support.arrays import Array
from ..kernels.evaluator import Evaluator
from .contenders import Contenders, one_window_sum
from .node import Choices

# The maxima of this many windows are kept together.
_STRETCH = 16


class Repooling:
    """Equals `Evaluator.logits`, to the last bit, for the texts that one set of choices allows.

    Only the contenders in the stretches near a changed word are pooled again.
    """

    def __init__(self, evaluator: Evaluator, choices: Choices, contenders: Contenders) -> None:
        shape = evaluator.weights.shape
        length = len(choices.whole)
        self._evaluator = evaluator
        self._choices = choices
        self._contenders = contenders
        self._widths = np.array(shape.widths)
        self._last: Array = np.full(length, -1)
        self._best = np.empty((-(-length // _STRETCH), shape.features))

    def logits(self, picks: Array) -> Array:
        """[classes], for the text that takes the option `picks[t]` at each position t."""
        words = self._choices.words[picks]
        changed = np.flatnonzero(words != self._last)
        _pool_again(self._choices.table, words, self._contenders, self._widths, changed, self._best)
        self._last = words
        return self._evaluator.head(self._best.max(axis=0, keepdims=True))[0]


@jit
def _pool_again(
    table: Array, words: Array, contenders: Contenders, widths: Array, changed: Array, best: Array
) -> None:
    """Refill each row of `best` [stretches, features] that a position in `changed` can reach."""
    starts, filters = contenders
    reach = widths.max()
    stale = np.zeros(len(best), np.bool_)
    for t in changed:
        stale[max(0, t - reach) // _STRETCH : (t + reach) // _STRETCH + 1] = True
    size = best.shape[1] // len(widths)
    for stretch in range(len(best)):
        if not stale[stretch]:
            continue
        best[stretch] = -np.inf
        term = 0
        for index, width in enumerate(widths):
            for t in range(stretch * _STRETCH, min(len(words), (stretch + 1) * _STRETCH)):
                at = index * len(words) + t
                for i in range(starts[at], starts[at + 1]):
                    value = one_window_sum(table, words, t, width, term + filters[i], size)
                    feature = index * size + filters[i]
                    best[stretch, feature] = max(best[stretch, feature], value)
            term += width * size
