"""Convolution and max-pooling in one kernel: `plain.pooled`, from the words' vectors on.

For one block of features at a time, it works out each distinct word's terms, takes their ranges
over each slot, and scans the texts for the largest window sum. A block's tables stay in the CPU's
cache, and no array of tokens x synonyms or tokens x filters is ever made.

`starts` [slots + 1] and `others` [swaps] are always those of the `Batch`.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.batch import Batch
from ...kernels.compiling import jit, kernel
from ...kernels.products import Sparse, compress, times_panel
from ...kernels.simd import (
    LANES,
    add,
    aligned,
    if_greater,
    load,
    multiply_add,
    splat,
    store,
    subtract,
)
from ...kernels.threads import share
from ...support.arrays import Array
from .blocks import Blocks, PaddedTexts, blocks_of, pad_texts
from .boxes import WORD, box_terms
from .shape import Convolutions

# The three sides that can be pooled: the text as it is, and the lower and upper bounds.
OWN, LOW, HIGH = range(3)


class Pooled(NamedTuple):
    """What `pool` finds. Only the backward pass needs `where` and `word`, which may be empty.

    Attributes:
        best: [sides, texts, blocks * LANES]: the largest window sum, before bias and ReLU. The
            columns past the last feature are padding.
        where: The same shape: that window's position in its text.
        word: [panels, sides, texts, LANES]: for the `window` bound, the word that gave each of
            that window's terms, or -1 outside the text.
    """

    best: Array
    where: Array
    word: Array


class _Plan(NamedTuple):
    """The arguments that are the same for every block."""

    starts: Array
    others: Array
    texts: PaddedTexts
    first_side: int
    epsilon: float


class _Workspace(NamedTuple):
    """One worker's flat tables for the current block. Row 0 of each table is for padding.

    Attributes:
        terms: [1 + words, width, LANES]. The `ibp` bound has a table for each side instead, with a
            row for each slot.
        ranges: [1 + slots, width, LANES]: one side of the `window` bound. Empty for `ibp`.
        chosen: The same shape: the word that gave each entry of `ranges`, if that is tracked.
        side_size: The distance between the `ibp` bound's tables in `terms`.
    """

    terms: Array
    ranges: Array
    chosen: Array
    side_size: int


def pool(
    inputs: Array,
    panels: Array,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    *,
    epsilon: float = 1.0,
    track: bool = False,
) -> Pooled:
    """Max-pool the convolutions of a batch, as `plain.pooled` does.

    Args:
        inputs: For the `window` bound, the words' vectors after their ReLU, as [1, words, size].
            For the `ibp` bound, the result of `boxes_of`.
        panels: The result of `filter_panels`.
        sides: Which of `OWN`, `LOW` and `HIGH` to pool.
        epsilon: For the `window` bound, the fraction of each term's range to keep.
        track: Whether to record which window and which words gave each maximum.
    """
    blocks = blocks_of(shape)
    uses_boxes = len(inputs) > 1
    no_rows = inputs[:1, :0]
    if uses_boxes:
        words = inputs[WORD:] if OWN in sides else no_rows
        boxes = inputs[:WORD]
    else:
        words = inputs
        boxes = no_rows

    size = (len(sides), batch.texts, len(blocks.width) * LANES)
    tracks_words = track and not uses_boxes and sides.stop > LOW
    out = Pooled(
        np.empty(size, inputs.dtype),
        np.empty(size if track else (0, 0, 0), inputs.dtype),
        np.empty((len(blocks.terms) if tracks_words else 0, *size[:2], LANES), np.int32),
    )
    texts = pad_texts(batch.tokens, batch.offsets, blocks.reach)
    plan = _Plan(batch.starts, batch.others, texts, sides.start, float(epsilon))
    cost = len(inputs) * inputs.shape[1] * panels.size + len(batch.tokens) * shape.terms
    share(_pool, cost, compress(words), compress(boxes), panels, blocks, plan, out)
    return out


@jit(inline="always")
def window_sum(table: Array, steps: tuple[int, int, int], rows: Array, t: int, width: int) -> Any:
    """The sum of the terms of `width` rows from `rows[t]` on, for one block.

    With `steps` = (base, a, b), row r's terms at offset k start at `table[base + r * a + k * b]`.
    """
    base, row_step, offset_step = steps
    total = load(table, base + rows[np.uint64(t)] * row_step)
    for k in range(1, width):
        total = add(total, load(table, base + rows[np.uint64(t + k)] * row_step + k * offset_step))
    return total


@kernel
def _scan(
    table: Array,
    steps: tuple[int, int, int],
    texts: PaddedTexts,
    width: int,
    best: Array,
    where: Array,
    column: int,
) -> None:
    """Write the `max` and the `argmax` of `window_sum` over each text's positions.

    They go to `LANES` columns of `best` and of `where`, both [texts, blocks * LANES], from `column`
    on. `where` may be empty.
    """
    rows, firsts, lengths = texts
    one = splat(table, 1)
    for text in range(len(firsts)):
        largest = splat(table, -np.inf)
        position = splat(table, 0)
        argmax = splat(table, 0)
        first = firsts[text] - (width - 1) // 2
        for t in range(first, first + lengths[text]):
            total = window_sum(table, steps, rows, t, width)
            if len(where):
                argmax = if_greater(total, largest, position, argmax)
                position = add(position, one)
            largest = if_greater(total, largest, total, largest)
        store(best, text * best.shape[1] + column, largest)
        if len(where):
            store(where, text * best.shape[1] + column, argmax)


@kernel
def _term_ranges(
    terms: Array,
    starts: Array,
    others: Array,
    stride: int,
    side: int,
    epsilon: float,
    ranges: Array,
    chosen: Array,
) -> None:
    """One side of `ranges(terms)` in `plain.pooled`: each slot's least or greatest terms.

    `terms`, `ranges` and `chosen` are those of `_Workspace`, with rows `stride` apart.
    """
    for slot in range(len(starts) - 1):
        for column in range(stride, 2 * stride, LANES):  # One stride on, past the padding's row.
            own = load(terms, slot * stride + column)
            extreme = own
            word = splat(terms, slot)
            for swap in range(starts[slot], starts[slot + 1]):
                other = others[np.uint64(swap)]
                term = load(terms, other * stride + column)
                if side == LOW:
                    if len(chosen):
                        word = if_greater(extreme, term, splat(terms, other), word)
                    extreme = if_greater(extreme, term, term, extreme)
                else:
                    if len(chosen):
                        word = if_greater(term, extreme, splat(terms, other), word)
                    extreme = if_greater(term, extreme, term, extreme)
            if epsilon != 1:
                extreme = multiply_add(splat(terms, epsilon), subtract(extreme, own), own)
            store(ranges, slot * stride + column, extreme)
            if len(chosen):
                store(chosen, slot * stride + column, word)


@kernel
def _record_words(
    chosen: Array, texts: PaddedTexts, where: Array, column: int, out: Array, index: int
) -> None:
    """Copy from `chosen` the words of each window that `where` [texts, blocks * LANES] names.

    `out` [width, sides, texts, LANES] is a block's part of `Pooled.word`, and `index` the side's.
    """
    rows, firsts, _ = texts
    width = len(out)
    for text in range(len(firsts)):
        for lane in range(LANES):
            first = firsts[text] + int(where[text, column + lane]) - (width - 1) // 2
            for k in range(width):
                row = rows[np.uint64(first + k)]
                word = chosen[np.uint64((row * width + k) * LANES + lane)]
                out[k, index, text, lane] = word if row else -1


@jit
def _workspace(
    rows: int, uses_boxes: bool, blocks: Blocks, starts: Array, out: Pooled
) -> _Workspace:
    """Tables large enough for the widest block."""
    row_size = blocks.reach * LANES
    side_size = (rows + 1) * row_size
    terms = aligned(side_size * (3 if uses_boxes else 1), out.best)
    ranges = aligned(0 if uses_boxes else len(starts) * row_size, out.best)
    chosen = aligned(len(ranges) if len(out.word) else 0, out.best)
    return _Workspace(terms, ranges, chosen, side_size)


@jit
def _worker_of(blocks: Blocks, block: int, count: int) -> int:
    """Each worker gets consecutive blocks, with about as many panels as the other workers."""
    twice_middle = 2 * blocks.panel[block] + blocks.width[block]
    return twice_middle * count // (2 * len(blocks.terms))


@jit
def _pool_block(
    workspace: _Workspace, blocks: Blocks, block: int, plan: _Plan, out: Pooled
) -> None:
    """Fill a block's part of `out`, from its terms in `workspace`."""
    terms, ranges, chosen, side_size = workspace
    starts, others, texts, first_side, epsilon = plan
    best, where, word = out
    width = blocks.width[block]
    panel = blocks.panel[block]
    column = block * LANES
    stride = width * LANES
    uses_boxes = len(ranges) == 0
    # numba would compile `_scan` once more for a tuple of literal numbers.
    steps = (np.int64(0), stride, np.int64(LANES))
    for index in range(len(best)):
        side = first_side + index
        if uses_boxes or side == OWN:
            table = terms[side * side_size :]
        else:
            _term_ranges(terms, starts, others, stride, side, epsilon, ranges, chosen)
            table = ranges
        table[:stride] = 0
        positions = where[index] if len(where) else best[index, :0]
        _scan(table, steps, texts, width, best[index], positions, column)
        if len(word) and side != OWN:
            _record_words(chosen, texts, positions, column, word[panel : panel + width], index)


@jit(nogil=True)
def _pool(
    words: Sparse,
    boxes: Sparse,
    panels: Array,
    blocks: Blocks,
    plan: _Plan,
    out: Pooled,
    worker: int,
    count: int,
) -> None:
    """`pool`, for one worker's blocks."""
    rows = max(len(words.starts), len(boxes.starts))
    uses_boxes = boxes.values.shape[1] > 1
    workspace = _workspace(rows, uses_boxes, blocks, plan.starts, out)
    for block in range(len(blocks.width)):
        if _worker_of(blocks, block, count) != worker:
            continue
        stride = blocks.width[block] * LANES
        for k in range(blocks.width[block]):
            panel = panels[blocks.panel[block] + k]
            base = stride + k * LANES
            if uses_boxes:
                steps = (base, stride, workspace.side_size)
                box_terms(boxes, words, plan.starts, panel, workspace.terms, steps)
            else:
                times_panel(words, np.int64(0), rows, panel, workspace.terms, base, stride)
        _pool_block(workspace, blocks, block, plan, out)


@jit
def panel_terms(vectors: Sparse, panels: Array, table: Array, first: int) -> None:
    """Write the terms `vectors @ panels` of some words, which are numbered from `first` on.

    `vectors` is [1, new words, size], `panels` [panels, size, LANES] and `table` [panels,
    1 + words, LANES].
    """
    size = table.shape[1] * LANES
    flat = table.reshape(-1)
    words = len(vectors.starts)
    for p in range(len(panels)):
        base = p * size + (1 + first) * LANES
        times_panel(vectors, np.int64(0), words, panels[p], flat, base, np.int64(LANES))


@jit
def pool_known(table: Array, blocks: Blocks, words: Array, offsets: Array) -> Array:
    """[texts, blocks * LANES]: `pool`'s `OWN` side, from the `table` that `panel_terms` filled.

    Text b consists of the words `words[offsets[b] : offsets[b + 1]]`.
    """
    texts = pad_texts(words, offsets, blocks.reach)
    size = table.shape[1] * LANES
    best = np.empty((len(offsets) - 1, len(blocks.width) * LANES), table.dtype)
    for block in range(len(blocks.width)):
        steps = (blocks.panel[block] * size, np.int64(LANES), size)
        _scan(table.reshape(-1), steps, texts, blocks.width[block], best, best[:0], block * LANES)
    return best
