"""Logits of a series of texts, each of which differs from the last in a few words."""

import numpy as np

from ..support.arrays import Array
from .compiling import jit
from .contenders import window_sums
from .evaluator import Evaluator
from .term_table import TermTable

# The maxima of this many windows are kept together.
_STRETCH = 16


class Repooling:
    """Equals `Evaluator.logits`, to the last bit, for texts of one length.

    Only the stretches near a changed word are pooled again.
    """

    def __init__(self, evaluator: Evaluator, table: TermTable, length: int) -> None:
        shape = evaluator.weights.shape
        self._evaluator = evaluator
        self._table = table
        self._widths = np.array(shape.widths)
        self._last: Array = np.full(length, -1)
        self._best = np.empty((-(-length // _STRETCH), shape.features))

    def logits(self, rows: Array) -> Array:
        """[classes], for a text whose embedding rows the table holds."""
        words = self._table.row_of[rows]
        if words.min() < 0:
            raise AssertionError("a word's terms are not in the table")
        changed = np.flatnonzero(rows != self._last)
        _pool_again(self._table.terms, words, self._widths, changed, self._best)
        self._last = rows.copy()
        return self._evaluator.head(self._best.max(axis=0, keepdims=True))[0]


@jit
def _pool_again(table: Array, words: Array, widths: Array, changed: Array, best: Array) -> None:
    """Refill each row of `best` [stretches, features] that a position in `changed` can reach."""
    reach = widths.max()
    stale = np.zeros(len(best), np.bool_)
    for t in changed:
        stale[max(0, t - reach) // _STRETCH : (t + reach) // _STRETCH + 1] = True
    size = best.shape[1] // len(widths)
    sums = np.empty(size)
    for stretch in range(len(best)):
        if not stale[stretch]:
            continue
        term = 0
        for index, width in enumerate(widths):
            largest = best[stretch, index * size : (index + 1) * size]
            largest[:] = -np.inf
            for t in range(stretch * _STRETCH, min(len(words), (stretch + 1) * _STRETCH)):
                window_sums(table, words, t, width, term, sums)
                for f in range(size):
                    value = sums[f]
                    top = largest[f]
                    largest[f] = value if value > top else top
            term += width * size
