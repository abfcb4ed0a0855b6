"""Pooling many texts that each differ from one text in a single word.

In the inner kernels, `terms` is flat and starts at one block's first panel, panels are `size`
apart, and `rows[t]` is the first row of the window at position t.
"""

import numpy as np

from ...kernels.compiling import jit, kernel
from ...kernels.simd import LANES, aligned, if_greater, load, splat, store
from ...support.arrays import Array
from .blocks import Blocks, pad_texts
from .pooling import window_sum


@jit
def pool_swapped(table: Array, blocks: Blocks, words: Array, places: Array, new: Array) -> Array:
    """`pool_known`, to the last bit, for each text that has `new[i]` at `places[i]` of `words`.

    `table` is [panels, 1 + known words, LANES], `words` [tokens], and `places` and `new` [swaps].
    The result is [swaps, blocks * LANES].
    """
    text = pad_texts(words, np.array([0, len(words)]), blocks.reach)
    size = table.shape[1] * LANES
    best = np.empty((len(places), len(blocks.width) * LANES), table.dtype)
    before = aligned((len(words) + 1) * LANES, table)
    after = aligned(len(before), table)
    for block in range(len(blocks.width)):
        width = blocks.width[block]
        terms = table.reshape(-1)[blocks.panel[block] * size :]
        rows = text.rows[blocks.reach - (width - 1) // 2 :]
        _running_maxima(terms, size, rows, width, before, after)
        _rescan(terms, size, rows, width, before, after, places, new, best, block * LANES)
    return best


@kernel
def _running_maxima(
    terms: Array, size: int, rows: Array, width: int, before: Array, after: Array
) -> None:
    """Fill `before` and `after`, both [tokens + 1, LANES] and flat.

    For the text's window sums, `before[t]` is `max(sums[:t])` and `after[t]` is `max(sums[t:])`.
    """
    length = len(before) // LANES - 1
    largest = splat(terms, -np.inf)
    for t in range(length):
        total = window_sum(terms, (0, LANES, size), rows, t, width)
        store(before, t * LANES, largest)
        store(after, t * LANES, total)
        largest = if_greater(total, largest, total, largest)
    largest = splat(terms, -np.inf)
    store(after, length * LANES, largest)
    for t in range(length - 1, -1, -1):
        total = load(after, t * LANES)
        largest = if_greater(total, largest, total, largest)
        store(after, t * LANES, largest)


@kernel
def _rescan(
    terms: Array,
    size: int,
    rows: Array,
    width: int,
    before: Array,
    after: Array,
    places: Array,
    new: Array,
    best: Array,
    column: int,
) -> None:
    """Fill a block's columns of `best`, adding up again only the windows that hold the new word."""
    length = len(before) // LANES - 1
    for i in range(len(places)):
        at = places[i] + (width - 1) // 2
        first = max(0, at - width + 1)
        stop = min(length, at + 1)
        earlier = load(before, first * LANES)
        later = load(after, stop * LANES)
        largest = if_greater(later, earlier, later, earlier)
        old = rows[at]
        rows[at] = new[i] + 1
        for t in range(first, stop):
            total = window_sum(terms, (0, LANES, size), rows, t, width)
            largest = if_greater(total, largest, total, largest)
        rows[at] = old
        store(best, i * best.shape[1] + column, largest)
