"""The first layer, from embedding rows to word vectors, and the gradient of its weights."""

import numpy as np
from numba import njit

from ..support.arrays import Array
from .products import Sparse, panels_of
from .simd import (
    LANES,
    WIDE,
    aligned,
    following,
    if_greater,
    kernel,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
)
from .threads import part_of, share

_WORDS_AHEAD = 6


class Projection:
    """ReLU(embedding row x weights + bias), padded with zeros to a multiple of `LANES`."""

    def __init__(self, weights: Array, bias: Array) -> None:
        self._panels = panels_of(weights)
        self._bias = np.zeros(len(self._panels) * LANES, bias.dtype)
        self._bias[: len(bias)] = bias

    def __call__(self, embedding: Array, rows: Array) -> Array:
        out = aligned(len(rows) * len(self._bias), self._bias).reshape(len(rows), len(self._bias))
        rows, cost = rows.astype(np.uint32), len(rows) * self._panels.size
        share(_project, cost, embedding, rows, self._panels, self._bias, out)
        return out


@kernel
def _project(
    embedding: Array, rows: Array, panels: Array, bias: Array, out: Array, worker: int, count: int
) -> None:
    """Words go in groups, which share each load of weights. The last word fills up a group."""
    first, stop = part_of(len(rows), worker, count)
    size, width, zero = np.uint64(panels.shape[1]), len(bias), splat(panels, 0)
    for a in range(first, stop, 4 if WIDE else 2):
        b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
        row_a, row_b, row_c, row_d = rows[a], rows[b], rows[c], rows[d]
        for ahead in range(d + 1, min(d + 5, stop)):
            for column in range(0, panels.shape[1], LANES // 2):
                prefetch(embedding, rows[ahead] * panels.shape[1] + column)
        for p in range(len(panels)):
            sum_a = sum_b = sum_c = sum_d = load(bias, p * LANES)
            i = np.uint64(0)
            while i < size:
                weights = load(panels, (np.uint64(p) * size + i) * np.uint64(LANES))
                sum_a = multiply_add(splat(panels, embedding[row_a, i]), weights, sum_a)
                sum_b = multiply_add(splat(panels, embedding[row_b, i]), weights, sum_b)
                if WIDE:
                    sum_c = multiply_add(splat(panels, embedding[row_c, i]), weights, sum_c)
                    sum_d = multiply_add(splat(panels, embedding[row_d, i]), weights, sum_d)
                i = following(i)
            store(out, a * width + p * LANES, if_greater(zero, sum_a, zero, sum_a))
            store(out, b * width + p * LANES, if_greater(zero, sum_b, zero, sum_b))
            if WIDE:
                store(out, c * width + p * LANES, if_greater(zero, sum_c, zero, sum_c))
                store(out, d * width + p * LANES, if_greater(zero, sum_d, zero, sum_d))


def projection_gradients(slopes: Sparse, embedded: Array, outputs: int) -> tuple[Array, Array]:
    """The gradients of the weights and the bias, from those of each word's outputs."""
    size = embedded.shape[1]
    if size < LANES:
        embedded = np.pad(embedded, ((0, 0), (0, LANES - size)))
    weights = np.empty((outputs, embedded.shape[1]), embedded.dtype)
    bias = np.zeros(outputs, embedded.dtype)
    share(_outer_sum, len(embedded) * weights.size // 4, slopes, embedded, weights, bias)
    return weights[:, :size], bias


@njit(cache=True, nogil=True)
def _outer_sum(
    slopes: Sparse, embedded: Array, weights: Array, bias: Array, worker: int, count: int
) -> None:
    """A worker owns some columns. The last run of them may overlap the one before."""
    starts, stops, places, values = slopes
    outputs, size = weights.shape
    sums = aligned(outputs * LANES, weights)
    first, stop = part_of(-(-size // LANES), worker, count)
    for run in range(first, stop):
        column, sums[:] = min(run * LANES, size - LANES), 0
        for word in range(len(starts)):
            for lane in (0, LANES // 2, LANES - 1):
                prefetch(embedded, (word + _WORDS_AHEAD) * size + column + lane)
            inputs = load(embedded, word * size + column)
            for i in range(starts[word], stops[word]):
                slope, place = splat(sums, values[i, 0]), places[i]
                store(sums, place, multiply_add(slope, inputs, load(sums, place)))
        for output in range(outputs):
            for lane in range(run * LANES - column, LANES):
                weights[output, column + lane] = sums[output * LANES + lane]
    if worker == 0:
        for word in range(len(starts)):
            for i in range(starts[word], stops[word]):
                bias[places[i] // np.uint32(LANES)] += values[i, 0]
