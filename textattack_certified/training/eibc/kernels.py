"""The EIBC loss and its gradient on a CPU: what `eibc.eibc_gradient` computes in plain torch.

The first pass takes the norm of each slot's box, and its distance to each negative. The second
adds up the gradient. The arrays are:

- `vectors` and `gradient`: [rows, dimensions]. Slot s's own word is row s.
- `starts` [slots + 1] and `others` [swaps]: those of the `Batch`.
- `negatives`: [slots, M]: the rows of each slot's random other words.
- `norms` and `to_norms`: [slots, 1 + M]: the box's norm and then the distances, and their gradient.
- `step_mask`: `LANES` zeros and then `LANES` ones.
"""

import math
from typing import Any

import numpy as np

from ...kernels.batch import Batch
from ...kernels.compiling import jit, kernel
from ...kernels.products import ENTRY_COST
from ...kernels.simd import (
    LANES,
    absolute,
    add,
    greatest_lane,
    if_greater,
    load,
    multiply,
    multiply_add,
    splat,
    store,
    subtract,
    sum_of_lanes,
)
from ...kernels.threads import part_of, share
from ...support.arrays import Array


def loss_and_gradient(
    vectors: Array,
    batch: Batch,
    negatives: Array,
    weights: Array,
    alpha: float,
    p: float,
    stiffness: float,
) -> tuple[float, Array]:
    """The sum of the slots' losses times `weights` [slots], and the gradient of `vectors`."""
    dimensions = vectors.shape[1]
    if dimensions < LANES:
        vectors = np.pad(vectors, ((0, 0), (0, LANES - dimensions)))
    step_mask = (np.arange(2 * LANES) >= LANES).astype(vectors.dtype)
    cost = vectors.size * ENTRY_COST
    arguments = (vectors, step_mask, batch.starts, batch.others, negatives, p)
    norms = np.empty((batch.slots, 1 + negatives.shape[1]))
    share(_norms, cost, *arguments, norms)

    box = norms[:, 0]
    distances = norms[:, 1:]
    losses = box * (1 + stiffness * box) + np.maximum(0, alpha - distances).mean(axis=1)
    to_box = 1 + 2 * stiffness * box
    to_distances = (distances < alpha) / -distances.shape[1]
    to_norms = np.column_stack([to_box, to_distances])
    to_norms *= weights[:, None] * (norms > 0)
    gradient = np.empty_like(vectors)
    share(_norms_backward, cost, *arguments, norms, to_norms, gradient)
    return float((weights * losses).sum()), np.ascontiguousarray(gradient[:, :dimensions])


@jit(inline="always")
def _chunk(vectors: Array, chunk: int, step_mask: Array) -> Any:
    """The first of a chunk's `LANES` columns, and a mask of those that no earlier chunk has.

    The last chunk ends at the last column, so it may overlap the one before.
    """
    column = min(chunk * LANES, vectors.shape[1] - LANES)
    overlap = chunk * LANES - column
    return column, load(step_mask, LANES - overlap)


@jit(inline="always")
def _box_radius(vectors: Array, starts: Array, others: Array, slot: int, column: int) -> Any:
    """`abs(synonyms - word).max(0)`, for one chunk of a slot's columns."""
    size = vectors.shape[1]
    own = load(vectors, slot * size + column)
    radius = splat(vectors, 0)
    for swap in range(starts[slot], starts[slot + 1]):
        gap = absolute(subtract(own, load(vectors, others[np.uint64(swap)] * size + column)))
        radius = if_greater(gap, radius, gap, radius)
    return radius


@kernel
def _norms(
    vectors: Array,
    step_mask: Array,
    starts: Array,
    others: Array,
    negatives: Array,
    p: float,
    norms: Array,
    worker: int,
    count: int,
) -> None:
    """Fill `norms` for one worker's slots. `p` is 1, 2 or infinity."""
    size = vectors.shape[1]
    chunks = (size + LANES - 1) // LANES
    first, stop = part_of(len(norms), worker, count)
    for slot in range(first, stop):
        for j in range(norms.shape[1]):
            sums = splat(vectors, 0)
            for chunk in range(chunks):
                column, mask = _chunk(vectors, chunk, step_mask)
                if j == 0:
                    gap = _box_radius(vectors, starts, others, slot, column)
                else:
                    other = load(vectors, negatives[slot, j - 1] * size + column)
                    gap = absolute(subtract(load(vectors, slot * size + column), other))
                if p > 2:
                    sums = if_greater(gap, sums, gap, sums)
                else:
                    sums = multiply_add(gap if p == 1 else multiply(gap, gap), mask, sums)
            total = greatest_lane(sums) if p > 2 else sum_of_lanes(sums)
            norms[slot, j] = math.sqrt(total) if p == 2 else total


@jit(inline="always")
def _norm_gradient(gap: Any, norm: Any, scale: Any, zero: Any, p: float) -> Any:
    """`scale` times the gradient of the norm. For p = 2, `scale` is already divided by the norm."""
    if p == 2:
        return multiply(gap, scale)
    signed = subtract(if_greater(gap, zero, scale, zero), if_greater(zero, gap, scale, zero))
    return signed if p == 1 else if_greater(norm, absolute(gap), zero, signed)


@kernel
def _norms_backward(
    vectors: Array,
    step_mask: Array,
    starts: Array,
    others: Array,
    negatives: Array,
    p: float,
    norms: Array,
    to_norms: Array,
    gradient: Array,
    worker: int,
    count: int,
) -> None:
    """Fill one worker's columns of `gradient`, from `to_norms`."""
    size = vectors.shape[1]
    zero = splat(vectors, 0)
    chunks = (size + LANES - 1) // LANES
    first, stop = part_of(chunks, worker, count)
    if size % LANES:  # The last two chunks overlap, so one worker must have both.
        if first == chunks - 1:
            first -= 1
        if stop == chunks - 1:
            stop -= 1
    for word in range(len(gradient)):
        for chunk in range(first, stop):
            store(gradient, word * size + _chunk(vectors, chunk, step_mask)[0], zero)

    for slot in range(len(norms)):
        for j in range(norms.shape[1]):
            if to_norms[slot, j] == 0:
                continue
            norm = splat(vectors, norms[slot, j])
            to_norm = splat(vectors, to_norms[slot, j] / (norms[slot, j] if p == 2 else 1))
            for chunk in range(first, stop):
                column, mask = _chunk(vectors, chunk, step_mask)
                own = load(vectors, slot * size + column)
                scale = multiply(to_norm, mask)
                if j == 0:
                    # In each column, the first of the farthest synonyms takes the gradient.
                    radius = _box_radius(vectors, starts, others, slot, column)
                    to_own = zero
                    for swap in range(starts[slot], starts[slot + 1]):
                        at = others[np.uint64(swap)] * size + column
                        gap = subtract(own, load(vectors, at))
                        taken = if_greater(radius, absolute(gap), zero, scale)
                        scale = subtract(scale, taken)
                        to_gap = _norm_gradient(gap, norm, taken, zero, p)
                        store(gradient, at, subtract(load(gradient, at), to_gap))
                        to_own = add(to_own, to_gap)
                else:
                    at = negatives[slot, j - 1] * size + column
                    to_own = _norm_gradient(subtract(own, load(vectors, at)), norm, scale, zero, p)
                    store(gradient, at, subtract(load(gradient, at), to_own))
                at = slot * size + column
                store(gradient, at, add(load(gradient, at), to_own))
