"""The words' terms that the exact search reads. Texts share many words, so they are kept."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ...kernels.batch import offsets_of
from ...kernels.compiling import kernel
from ...kernels.products import ENTRY_COST, padded
from ...kernels.threads import part_of, share
from ...support.arrays import Array
from ..kernels.evaluator import Evaluator
from .node import Choices, fill_range

_KEPT_BYTES = 200_000_000


class TermTable:
    """Rows of terms: one for each word, and two for the range of each set of options.

    Attributes:
        terms: [rows, terms and padding].
        row_of: For each embedding row, its row of `terms`, or -1.
    """

    def __init__(self, evaluator: Evaluator) -> None:
        weights = evaluator.weights
        self._evaluator = evaluator
        self._least_rows = _KEPT_BYTES // (8 * weights.shape.terms)
        self.terms: Array = np.empty((0, padded(weights.shape.terms)))
        self.row_of: Array = np.full(len(weights.embedding), -1)
        self._range_row: dict[tuple[int, ...], int] = {}
        self._used = 0

    def choices(self, options: Sequence[tuple[int, ...]], rows: Array, scratch: int) -> Choices:
        """`rows` lists the `options` end to end. The result holds until the next call."""
        is_used = np.zeros(len(self.row_of), bool)
        is_used[rows] = True
        distinct = np.flatnonzero(is_used)  # Several times as quick as `np.unique`.
        open_sets = list(dict.fromkeys(each for each in options if len(each) > 1))
        new_words = np.count_nonzero(self.row_of[distinct] < 0)
        new_sets = sum(each not in self._range_row for each in open_sets)
        if self._used + new_words + 2 * new_sets + scratch > len(self.terms):
            self._start_again(len(distinct) + 2 * len(open_sets) + scratch)

        new = distinct[self.row_of[distinct] < 0]
        first = self._take(len(new))
        if len(new):
            self._evaluator.write_terms(new, self.terms[first : self._used])
        self.row_of[new] = np.arange(first, self._used)
        self._add_ranges([each for each in open_sets if each not in self._range_row])
        whole = np.array([self._range_row.get(each, 0) for each in options])
        return Choices(offsets_of(options), self.row_of[rows], whole, self.terms, self._used)

    def _add_ranges(self, sets: list[tuple[int, ...]]) -> None:
        first = self._take(2 * len(sets))
        words = self.row_of[np.fromiter(chain.from_iterable(sets), np.int64)]
        cost = len(words) * self.terms.shape[1] * ENTRY_COST
        share(_fill_ranges, cost, self.terms, words, offsets_of(sets), first)
        self._range_row.update(zip(sets, range(first, self._used, 2), strict=True))

    def _take(self, count: int) -> int:
        self._used += count
        return self._used - count

    def _start_again(self, rows: int) -> None:
        """Free at least `rows` rows. The first words met are mostly common ones, so they stay."""
        size = max(rows, self._least_rows)
        kept = min(self._used, size // 2, size - rows)
        if size != len(self.terms):
            self.terms = np.empty((size, self.terms.shape[1]))
            kept = 0
        self.row_of[self.row_of >= kept] = -1
        self._range_row = {each: row for each, row in self._range_row.items() if row + 2 <= kept}
        self._used = kept


@kernel
def _fill_ranges(
    table: Array, words: Array, starts: Array, first_row: int, worker: int, count: int
) -> None:
    """`fill_range` for one worker's sets. Set i is `words[starts[i]:starts[i + 1]]`."""
    first, stop = part_of(len(starts) - 1, worker, count)
    for i in range(first, stop):
        fill_range(table, words[starts[i] : starts[i + 1]], first_row + 2 * i)
