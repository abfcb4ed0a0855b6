"""The fused kernel: word terms, their ranges, look-up, add, maximum and argmax.

Work is split into blocks of `LANES` filters, so a block's tables stay in the cache. No array of
tokens x synonyms or tokens x filters is ever made.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit, prange

from ..support.arrays import Array
from .batch import Batch
from .products import Sparse, compress, gather_panels, times_panel
from .shape import Convolutions
from .simd import LANES, add, if_greater, load, multiply_add, splat, store, subtract
from .threads import workers

# The three sides that can be pooled: the text as it is, and the lower and upper bounds.
OWN, LOW, HIGH = 0, 1, 2


class Blocks(NamedTuple):
    """For each block of filters: width, first panel, first feature, first term and size."""

    width: Array
    panel: Array
    feature: Array
    term: Array
    size: Array
    filters: int


class Pooled(NamedTuple):
    """`best` [sides, texts, features] is the largest window sum, before bias and ReLU.

    If winners are tracked, `slot` and `word` [terms, sides, texts] name the slot that the winning
    window had at each offset and the word that gave its term, or -1 outside the text.
    """

    best: Array
    slot: Array
    word: Array


@cache
def blocks_of(shape: Convolutions) -> Blocks:
    rows, panel, term = [], 0, 0
    for index, width in enumerate(shape.widths):
        for first in range(0, shape.filters, LANES):
            size = min(LANES, shape.filters - first)
            rows.append((width, panel, index * shape.filters + first, term + first, size))
            panel += width
        term += width * shape.filters
    width_of, panel_of, feature_of, term_of, size_of = np.array(rows, np.int64).T.copy()
    return Blocks(width_of, panel_of, feature_of, term_of, size_of, shape.filters)


def filter_panels(filters: Array, shape: Convolutions) -> Array:
    """The filter matrix as one panel for each block and offset."""
    blocks = blocks_of(shape)
    offsets = np.concatenate([np.arange(width) for width in blocks.width])
    firsts = np.repeat(blocks.term, blocks.width) + offsets * shape.filters
    return gather_panels(filters, firsts, np.repeat(blocks.size, blocks.width))


def pool(
    vectors: Array,
    panels: Array,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    *,
    epsilon: float = 1.0,
    boxes: bool = False,
    track: bool = False,
) -> Pooled:
    """Max-pool the convolutions of a batch.

    For the `window` bound, `vectors` has a row for each word, and each term's range is shrunk by
    `epsilon` towards the own word's. With `boxes` (the `ibp` bound) it holds the slots' centres,
    then their radii, then, if OWN is asked for, their own vectors.
    """
    tracked = (shape.terms if track else 0, len(sides), batch.texts)
    out = Pooled(
        np.empty((len(sides), batch.texts, shape.features), vectors.dtype),
        np.empty(tracked, np.int32),
        np.empty(tracked, np.int32),
    )
    count = workers(len(vectors) * panels.size)
    job = (compress(vectors), panels, blocks_of(shape), batch, sides.start, float(epsilon), boxes)
    if count == 1:
        _pool_share(*job, out, 0, 1)
    else:
        _pool(*job, *out, count)
    return out


@njit(cache=True)
def _scan(
    table: Array, base: int, stride: int, tokens: Array, width: int, found: Array, track: bool
) -> None:
    """Write one text's largest window sums, and then their positions, to `found`."""
    left, length = (width - 1) // 2, len(tokens)
    best, where = splat(table, -np.inf), splat(table, 0)
    for t in range(length):
        total = splat(table, 0)
        for k in range(max(0, left - t), min(width, length - t + left)):
            slot = tokens[np.uint64(t + k - left)]
            total = add(total, load(table, base + slot * stride + k * LANES))
        if track:
            where = if_greater(total, best, splat(table, t), where)
        best = if_greater(total, best, total, best)
    store(found, 0, best)
    store(found, LANES, where)


@njit(cache=True)
def _word_ranges(
    terms: Array, batch: Batch, stride: int, side: int, epsilon: float, table: Array, chosen: Array
) -> None:
    """Each slot's least (or greatest) terms over its words, and the words that gave them."""
    starts, others = batch.starts, batch.others
    for slot in range(len(starts) - 1):
        for column in range(0, stride, LANES):
            own = extreme = load(terms, slot * stride + column)
            word = splat(terms, slot)
            for e in range(starts[slot], starts[slot + 1]):
                term = load(terms, others[e] * stride + column)
                if side == LOW:
                    word = if_greater(extreme, term, splat(terms, others[e]), word)
                    extreme = if_greater(extreme, term, term, extreme)
                else:
                    word = if_greater(term, extreme, splat(terms, others[e]), word)
                    extreme = if_greater(term, extreme, term, extreme)
            if epsilon != 1:
                extreme = multiply_add(splat(terms, epsilon), subtract(extreme, own), own)
            store(table, slot * stride + column, extreme)
            if len(chosen):
                store(chosen, slot * stride + column, word)


@njit(cache=True)
def _box_terms(
    vectors: Sparse, starts: Array, panel: Array, terms: Array, base: int, stride: int
) -> None:
    """Terms of the centres, the radii and any own vectors. A word without swaps is its centre."""
    slots = len(starts) - 1
    times_panel(vectors, np.int64(0), slots, panel, terms, base, stride)
    times_panel(vectors, slots, 2 * slots, np.abs(panel), terms, base, stride)
    first = stop = 2 * slots
    while first < len(vectors.starts) - 1:
        while stop < 3 * slots and starts[stop - 2 * slots] < starts[stop - 2 * slots + 1]:
            stop += 1
        times_panel(vectors, first, stop, panel, terms, base, stride)
        if stop < 3 * slots:
            store(terms, base + stop * stride, load(terms, base + (stop - 2 * slots) * stride))
        first = stop = stop + 1


@njit(cache=True)
def _box_ranges(terms: Array, size: int, side: int, table: Array) -> None:
    sign = splat(terms, -1 if side == LOW else 1)
    for i in range(0, size, LANES):
        store(table, i, multiply_add(sign, load(terms, size + i), load(terms, i)))


@njit(cache=True)
def _pool_share(
    vectors: Sparse,
    panels: Array,
    blocks: Blocks,
    batch: Batch,
    first_side: int,
    epsilon: float,
    boxes: bool,
    out: Pooled,
    worker: int,
    count: int,
) -> None:
    best, won_slot, won_word = out
    rows, slots, track = len(vectors.starts) - 1, len(batch.starts) - 1, len(won_slot) > 0
    widest, zero = blocks.width.max() * LANES, np.int64(0)
    terms = np.empty(rows * widest, panels.dtype)
    ranges = np.empty(slots * widest, panels.dtype)
    chosen = np.empty(slots * widest if track and not boxes else 0, panels.dtype)
    found = np.empty(2 * LANES, panels.dtype)

    for block in range(worker, len(blocks.width), count):
        width, size, feature = blocks.width[block], blocks.size[block], blocks.feature[block]
        stride = width * LANES
        for k in range(width):
            panel = panels[blocks.panel[block] + k]
            if boxes:
                _box_terms(vectors, batch.starts, panel, terms, k * LANES, stride)
            else:
                times_panel(vectors, zero, rows, panel, terms, k * LANES, stride)

        for s in range(len(best)):
            side, table, base = first_side + s, ranges, zero
            if side == OWN:
                table, base = terms, 2 * slots * stride if boxes else zero
            elif boxes:
                _box_ranges(terms, slots * stride, side, ranges)
            else:
                _word_ranges(terms, batch, stride, side, epsilon, ranges, chosen)

            for text in range(len(batch.offsets) - 1):
                tokens = batch.tokens[batch.offsets[text] : batch.offsets[text + 1]]
                _scan(table, base, stride, tokens, width, found, track)
                for lane in range(size):
                    best[s, text, feature + lane] = found[lane]
                for k in range(width if track else 0):
                    for lane in range(size):
                        t = int(found[LANES + lane]) + k - (width - 1) // 2
                        slot = word = tokens[t] if 0 <= t < len(tokens) else -1
                        if slot >= 0 and side != OWN and not boxes:
                            word = int(chosen[slot * stride + k * LANES + lane])
                        term = blocks.term[block] + k * blocks.filters + lane
                        won_slot[term, s, text] = slot
                        won_word[term, s, text] = word


@njit(cache=True, parallel=True)
def _pool(
    vectors: Sparse,
    panels: Array,
    blocks: Blocks,
    batch: Batch,
    first_side: int,
    epsilon: float,
    boxes: bool,
    best: Array,
    slot: Array,
    word: Array,
    count: int,
) -> None:
    # A parallel loop cannot capture tuples of arrays, so they are taken apart and put together.
    starts, places, values = vectors
    width, panel, feature, term, size, filters = blocks
    rows, first_other, others, tokens, offsets = batch
    for worker in prange(count):
        _pool_share(
            Sparse(starts, places, values),
            panels,
            Blocks(width, panel, feature, term, size, filters),
            Batch(rows, first_other, others, tokens, offsets),
            first_side,
            epsilon,
            boxes,
            Pooled(best, slot, word),
            np.int64(worker),
            count,
        )


@njit(cache=True)
def panel_terms(vectors: Array, panels: Array, table: Array, first: int) -> None:
    """Write the terms of some words to `table` [panels, words, LANES], from word `first` on."""
    sparse, size = compress(vectors), table.shape[1] * LANES
    for p in range(len(panels)):
        base = p * size + first * LANES
        times_panel(sparse, np.int64(0), len(vectors), panels[p], table, base, np.int64(LANES))


@njit(cache=True)
def pool_known(table: Array, blocks: Blocks, words: Array, offsets: Array, best: Array) -> None:
    """`pool` for the OWN side, from terms that `panel_terms` has already worked out."""
    found, size = np.empty(LANES, table.dtype), table.shape[1] * LANES
    for block in range(len(blocks.width)):
        width, base = blocks.width[block], blocks.panel[block] * size
        left = (width - 1) // 2
        for text in range(len(offsets) - 1):
            first, length = offsets[text], offsets[text + 1] - offsets[text]
            largest = splat(table, -np.inf)
            for t in range(length):
                total = splat(table, 0)
                for k in range(max(0, left - t), min(width, length - t + left)):
                    word = words[np.uint64(first + t + k - left)]
                    total = add(total, load(table, base + k * size + word * LANES))
                largest = if_greater(total, largest, total, largest)
            store(found, 0, largest)
            for lane in range(blocks.size[block]):
                best[text, blocks.feature[block] + lane] = found[lane]


@njit(cache=True)
def box_corners(vectors: Array, starts: Array, others: Array) -> Array:
    """[2, slots, size]: the words that hold each slot's least and greatest coordinates."""
    slots, size = len(starts) - 1, vectors.shape[1]
    corners = np.empty((2, slots, size), np.int64)
    low, high = np.empty(size, vectors.dtype), np.empty(size, vectors.dtype)
    lowest, highest = np.empty(size, np.int32), np.empty(size, np.int32)
    for slot in range(slots):
        for i in range(size):
            low[i] = high[i] = vectors[slot, i]
            lowest[i] = highest[i] = slot
        for word in others[starts[slot] : starts[slot + 1]]:
            vector = vectors[word]
            for i in range(size):  # Reading everything first lets the compiler vectorise.
                value, least, most, below, above = vector[i], low[i], high[i], lowest[i], highest[i]
                lowest[i], low[i] = (
                    word if value < least else below,
                    value if value < least else least,
                )
                highest[i], high[i] = (
                    word if value > most else above,
                    value if value > most else most,
                )
        for i in range(size):
            corners[0, slot, i], corners[1, slot, i] = lowest[i], highest[i]
    return corners
