"""The windows that can set a pooled feature, whatever words are chosen.

A window cannot if its greatest sum is below zero, or below another window's least sum. In a robust
model that leaves a few windows for each feature, so a node's cost hardly grows with the text.
"""

from typing import NamedTuple

import numpy as np

from ...kernels.compiling import jit, kernel
from ...support.arrays import Array


class Contenders(NamedTuple):
    """The contending windows of each width and position, by their filters.

    With `at = width's index * positions + t`, they are `filters[starts[at]:starts[at + 1]]`.
    """

    starts: Array
    filters: Array


@kernel
def _window_sums(table: Array, rows: Array, t: int, width: int, term: int, out: Array) -> None:
    """Write to `out` [filters] the window sums at position t, for the filters of one width.

    Their terms start at column `term` of `table`. `rows` [positions] has each position's row.
    """
    size = len(out)
    left = (width - 1) // 2
    out[:] = 0
    for k in range(max(0, left - t), min(width, len(rows) - t + left)):
        terms = table[rows[t + k - left], term + k * size : term + (k + 1) * size]
        for f in range(size):
            out[f] += terms[f]


@jit(inline="always")
def one_window_sum(table: Array, rows: Array, t: int, width: int, term: int, size: int) -> float:
    """The same for one of `size` filters, whose first term is at column `term`."""
    left = (width - 1) // 2
    total = 0.0
    for k in range(max(0, left - t), min(width, len(rows) - t + left)):
        total += table[rows[t + k - left], term + k * size]
    return total


@jit(nogil=True)
def find_contenders(
    table: Array, lower_row: Array, upper_row: Array, widths: Array, bias: Array
) -> Contenders:
    """`lower_row` and `upper_row` [positions] hold the least and the greatest terms in `table`.

    `bias` is [features].
    """
    length = len(lower_row)
    size = len(bias) // len(widths)
    starts = np.zeros(len(widths) * length + 1, np.int64)
    filters = np.empty(length * len(bias), np.uint16)
    sums = np.empty(size)
    found = 0
    term = 0
    for index, width in enumerate(widths):
        floor = -bias[index * size : (index + 1) * size]
        for t in range(length):
            _window_sums(table, lower_row, t, width, term, sums)
            for f in range(size):
                value = sums[f]
                top = floor[f]
                floor[f] = value if value > top else top
        for t in range(length):
            _window_sums(table, upper_row, t, width, term, sums)
            for f in range(size):  # A filter that does not contend is overwritten by the next.
                filters[found] = f
                found += sums[f] >= floor[f]
            starts[index * length + t + 1] = found
        term += width * size
    return Contenders(starts, filters[:found].copy())


@jit
def top_two_windows(
    table: Array, rows: Array, contenders: Contenders, widths: Array, bias: Array
) -> tuple[Array, Array, Array]:
    """[features] each: the contenders' two largest sums, with bias, and the first one's position.

    `rows` [positions] has each position's row of `table`. A missing sum is minus infinity.
    """
    starts, filters = contenders
    length = len(rows)
    size = len(bias) // len(widths)
    first = np.full(len(bias), -np.inf)
    second = np.full(len(bias), -np.inf)
    where = np.zeros(len(bias), np.int64)
    term = 0
    for index, width in enumerate(widths):
        for t in range(length):
            for i in range(starts[index * length + t], starts[index * length + t + 1]):
                value = one_window_sum(table, rows, t, width, term + filters[i], size)
                feature = index * size + filters[i]
                top = first[feature]
                second[feature] = max(second[feature], min(top, value))
                where[feature] = t if value > top else where[feature]
                first[feature] = max(top, value)
        term += width * size
    return first + bias, second + bias, where
