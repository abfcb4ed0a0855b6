"""Matrix products that skip zeros.

Most inputs here follow a ReLU, so half or more of their entries are zero. Each output row is
summed in one fixed order, so it does not depend on the other rows or on the number of threads.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from ..support.arrays import Array
from .simd import LANES, add, load, multiply_add, splat, store
from .threads import workers

_ROWS_AT_ONCE = 128


class Sparse(NamedTuple):
    """A matrix's non-zero entries, row by row. `places` holds each one's column times `LANES`."""

    starts: Array
    places: Array
    values: Array


@njit(cache=True)
def compress(matrix: Array) -> Sparse:
    starts = np.zeros(len(matrix) + 1, np.uint64)
    places = np.empty(matrix.size + 1, np.uint32)
    values = np.empty(matrix.size + 1, matrix.dtype)
    count = np.uint64(0)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            places[count] = column * LANES
            values[count] = matrix[row, column]
            count += np.uint64(matrix[row, column] != 0)
        starts[row + 1] = count
    return Sparse(starts, places, values)


@njit(cache=True)
def gather_panels(weights: Array, firsts: Array, counts: Array) -> Array:
    """[panels, inputs, LANES]: rows `firsts[p]` onwards, transposed so one panel fits the cache."""
    panels = np.zeros((len(firsts), weights.shape[1], LANES), weights.dtype)
    for p in range(len(firsts)):
        for lane in range(counts[p]):
            for column in range(weights.shape[1]):
                panels[p, column, lane] = weights[firsts[p] + lane, column]
    return panels


@njit(cache=True)
def times_panel(
    matrix: Sparse, first: int, stop: int, panel: Array, out: Array, base: int, stride: int
) -> None:
    """Write row r times the panel at `out[base + r * stride]`, for rows `first` to `stop`."""
    starts, places, values = matrix
    one, two = np.uint64(1), np.uint64(2)
    for row in range(first, stop):
        even = odd = splat(panel, 0)  # Two sums hide the latency of the multiplier.
        i, end = starts[row], starts[row + 1]
        while i + one < end:
            even = multiply_add(splat(panel, values[i]), load(panel, places[i]), even)
            odd = multiply_add(splat(panel, values[i + one]), load(panel, places[i + one]), odd)
            i += two
        if i < end:
            even = multiply_add(splat(panel, values[i]), load(panel, places[i]), even)
        store(out, base + row * stride, add(even, odd))


@njit(cache=True)
def _multiply_share(inputs: Array, panels: Array, out: Array, worker: int, count: int) -> None:
    stride = out.shape[1]
    for first in range(worker * _ROWS_AT_ONCE, len(inputs), count * _ROWS_AT_ONCE):
        stop = min(first + _ROWS_AT_ONCE, len(inputs))
        block = compress(inputs[first:stop])
        for p in range(len(panels)):
            base = first * stride + p * LANES
            times_panel(block, np.int64(0), stop - first, panels[p], out, base, stride)


@njit(cache=True, parallel=True)
def _multiply(inputs: Array, panels: Array, out: Array, count: int) -> None:
    for worker in prange(count):
        _multiply_share(inputs, panels, out, np.int64(worker), count)


class Product:
    """Multiplication by the transpose of a fixed weight matrix."""

    def __init__(self, weights: Array) -> None:
        self._outputs = len(weights)
        firsts = np.arange(0, len(weights), LANES)
        counts = np.minimum(LANES, len(weights) - firsts)
        self._panels = gather_panels(np.ascontiguousarray(weights), firsts, counts)

    def __call__(self, inputs: Array) -> Array:
        panels = self._panels
        inputs = np.ascontiguousarray(inputs, panels.dtype)
        out = np.empty((len(inputs), len(panels) * LANES), panels.dtype)
        count = workers(len(inputs) * panels.size) if len(inputs) > _ROWS_AT_ONCE else 1
        if count == 1:
            _multiply_share(inputs, panels, out, 0, 1)
        else:
            _multiply(inputs, panels, out, count)
        return out[:, : self._outputs]
