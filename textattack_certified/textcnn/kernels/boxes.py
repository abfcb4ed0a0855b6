"""The `ibp` bound's boxes around each slot's word vectors, their terms and their gradient.

`starts` [slots + 1] and `others` [swaps] are always those of the `Batch`, and `size` is a multiple
of `LANES`.
"""

from typing import Any

import numpy as np

from ...kernels.batch import Batch
from ...kernels.compiling import jit, kernel
from ...kernels.products import ENTRY_COST, Sparse, row_times_panel
from ...kernels.simd import (
    LANES,
    absolute,
    add,
    aligned,
    if_greater,
    load,
    multiply,
    multiply_add,
    next_index,
    splat,
    store,
    subtract,
)
from ...kernels.threads import part_of, share
from ...support.arrays import Array

# The layers of what `boxes_of` returns.
CENTRE, RADIUS, WORD = range(3)


def boxes_of(vectors: Array, batch: Batch, epsilon: float, own: bool) -> Array:
    """[2 or 3, slots, size]: each slot's centre, its radius and, if `own`, its own word's vector.

    `vectors` [words, size] have not passed their ReLU. The box's ends are `relu(ranges(vectors))`
    of `plain.pooled`: it is shrunk towards the own word first, as in the paper's code. The other
    order gives the same box at `epsilon` = 1, but trains a much weaker model.
    """
    shape = (3 if own else 2, batch.slots, vectors.shape[1])
    boxes = aligned(int(np.prod(shape)), vectors).reshape(shape)
    cost = vectors.size * ENTRY_COST // 4
    share(_fill_boxes, cost, vectors, batch.starts, batch.others, epsilon, boxes)
    return boxes


@jit(inline="always")
def _extremes(vectors: Array, starts: Array, others: Array, slot: int, column: int) -> Any:
    """The minimum and the maximum over a slot's words, for `LANES` columns."""
    size = vectors.shape[1]
    lower = load(vectors, slot * size + column)
    upper = lower
    for swap in range(starts[slot], starts[slot + 1]):
        other = load(vectors, others[swap] * size + column)
        lower = if_greater(lower, other, other, lower)
        upper = if_greater(other, upper, other, upper)
    return lower, upper


@jit(inline="always")
def _shrunk(own: Any, end: Any, end_weight: Any, own_weight: Any) -> Any:
    return multiply_add(end_weight, end, multiply(own_weight, own))


@kernel
def _fill_boxes(
    vectors: Array,
    starts: Array,
    others: Array,
    epsilon: float,
    boxes: Array,
    worker: int,
    count: int,
) -> None:
    """`boxes_of`, for one worker's slots."""
    depth, slots, size = boxes.shape
    layer = slots * size
    end_weight = splat(boxes, epsilon)
    own_weight = splat(boxes, 1 - epsilon)
    half = splat(boxes, 0.5)
    zero = splat(boxes, 0)
    first, stop = part_of(slots, worker, count)
    for slot in range(first, stop):
        for column in range(0, size, LANES):
            at = slot * size + column
            own = load(vectors, at)
            lower, upper = _extremes(vectors, starts, others, slot, column)
            lower = _shrunk(own, lower, end_weight, own_weight)
            upper = _shrunk(own, upper, end_weight, own_weight)
            lower = if_greater(zero, lower, zero, lower)
            upper = if_greater(zero, upper, zero, upper)
            store(boxes, at, multiply(half, add(upper, lower)))
            store(boxes, RADIUS * layer + at, multiply(half, subtract(upper, lower)))
            if depth > WORD:
                store(boxes, WORD * layer + at, if_greater(zero, own, zero, own))


@kernel
def box_terms(
    boxes: Sparse,
    words: Sparse,
    starts: Array,
    panel: Array,
    table: Array,
    steps: tuple[int, int, int],
) -> None:
    """Write each slot's terms for one `panel` [size, LANES] to the flat array `table`.

    Side 0 is `words @ panel`, unless `words` has no rows. Sides 1 and 2 are `centre @ panel` minus
    and plus `radius @ abs(panel)`. `boxes` is [2, slots, size] and `words` is [1, slots, size].
    With `steps` = (base, a, b), slot s's terms on side i go to `table[base + s * a + i * b]`.
    """
    entry_starts, entry_stops, places, values = boxes
    own_starts, own_stops, own_places, own_values = words
    base, slot_step, side_step = steps
    for slot in range(len(entry_starts)):
        at = base + slot * slot_step
        entry = entry_starts[slot]
        stop = entry_stops[slot]
        centre = splat(panel, 0)
        radius = splat(panel, 0)
        # A slot without swaps has no radius, and its centre is its own word.
        has_swaps = starts[slot] < starts[slot + 1]
        if not has_swaps:
            centre = row_times_panel(places, values, entry, stop, panel)
            entry = stop
        while entry < stop:
            weights = load(panel, places[entry])
            centre = multiply_add(splat(panel, values[entry, CENTRE]), weights, centre)
            radius = multiply_add(splat(panel, values[entry, RADIUS]), absolute(weights), radius)
            entry = next_index(entry)
        store(table, at + side_step, subtract(centre, radius))
        store(table, at + 2 * side_step, add(centre, radius))
        if len(own_starts):
            own = centre
            if has_swaps:
                first = own_starts[slot]
                own = row_times_panel(own_places, own_values, first, own_stops[slot], panel)
            store(table, at, own)


def boxes_backward(gradient: Array, vectors: Array, batch: Batch, epsilon: float) -> Array:
    """The gradient of `vectors` [words, size], from that of `boxes_of` [2 or 3, slots, size]."""
    out = aligned(vectors.size, vectors).reshape(vectors.shape)
    cost = vectors.size * ENTRY_COST // 2
    share(_boxes_backward, cost, gradient, vectors, batch.starts, batch.others, epsilon, out)
    return out


@kernel
def _boxes_backward(
    gradient: Array,
    vectors: Array,
    starts: Array,
    others: Array,
    epsilon: float,
    out: Array,
    worker: int,
    count: int,
) -> None:
    """`boxes_backward`, for one worker's columns."""
    depth, slots, size = gradient.shape
    end_weight = splat(out, epsilon)
    own_weight = splat(out, 1 - epsilon)
    half = splat(out, 0.5)
    zero = splat(out, 0)
    first, stop = part_of(size // LANES, worker, count)

    # Start from the gradient of the own words' layer, through its ReLU.
    for word in range(len(out)):
        for column in range(first * LANES, stop * LANES, LANES):
            at = word * size + column
            total = zero
            if word < slots and depth > WORD:
                total = load(gradient, WORD * slots * size + at)
                total = if_greater(load(vectors, at), zero, total, zero)
            store(out, at, total)

    for slot in range(slots):
        for column in range(first * LANES, stop * LANES, LANES):
            at = slot * size + column
            to_centre = load(gradient, at)
            to_radius = load(gradient, RADIUS * slots * size + at)
            to_lower = multiply(half, subtract(to_centre, to_radius))
            to_upper = multiply(half, add(to_centre, to_radius))

            # Back through the ReLU and the shrinking.
            own = load(vectors, at)
            lower, upper = _extremes(vectors, starts, others, slot, column)
            to_lower = if_greater(_shrunk(own, lower, end_weight, own_weight), zero, to_lower, zero)
            to_upper = if_greater(_shrunk(own, upper, end_weight, own_weight), zero, to_upper, zero)
            store(out, at, multiply_add(own_weight, add(to_lower, to_upper), load(out, at)))
            to_lower = multiply(end_weight, to_lower)
            to_upper = multiply(end_weight, to_upper)

            # The first word that lies on an end takes that end's gradient. The own word is first.
            for swap in range(starts[slot] - 1, starts[slot + 1]):
                word = slot if swap < starts[slot] else others[swap]
                at = word * size + column
                value = load(vectors, at)
                from_lower = if_greater(value, lower, zero, to_lower)
                from_upper = if_greater(upper, value, zero, to_upper)
                to_lower = if_greater(value, lower, to_lower, zero)
                to_upper = if_greater(upper, value, to_upper, zero)
                store(out, at, add(load(out, at), add(from_lower, from_upper)))
