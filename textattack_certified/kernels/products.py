"""Matrix products that skip zeros.

Most inputs here follow a ReLU, so half or more of their entries are zero. Each output row is
summed in one fixed order, so it does not depend on the other rows or on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Array
from .compiling import jit, kernel
from .simd import LANES, add, aligned, load, multiply_add, splat, store
from .threads import part_of, share

_ROWS_AT_ONCE = 128
# About how many multiplications could be done in the time that reading one entry takes.
ENTRY_COST = 16


class Sparse(NamedTuple):
    """One or two matrices of the same shape, at the entries where either is not zero.

    Attributes:
        starts, stops: [rows]: row r's entries are numbered from `starts[r]` to `stops[r]`.
        places: [entries]: each entry's column times `LANES`, which is its place in a panel.
        values: [entries, matrices].
    """

    starts: Array
    stops: Array
    places: Array
    values: Array


def compress(layers: Array) -> Sparse:
    """The sparse form of `layers` [1 or 2, rows, columns]."""
    depth, rows, columns = layers.shape
    layers = np.ascontiguousarray(layers)
    out = Sparse(
        np.empty(rows, np.uint64),
        np.empty(rows, np.uint64),
        np.empty(rows * columns, np.uint32),
        np.empty((rows * columns, depth), layers.dtype),
    )
    share(_compress, layers.size * ENTRY_COST, layers, out)
    return out


@kernel
def _compress(layers: Array, out: Sparse, worker: int, count: int) -> None:
    """`compress`, for one worker's rows. A zero is written too, and then overwritten."""
    starts, stops, places, values = out
    depth, rows, columns = layers.shape
    first, stop = part_of(rows, worker, count)
    entry = np.uint64(first * columns)
    for row in range(first, stop):
        starts[row] = entry
        if depth == 1:
            dense = layers[0, row]
            for column in range(columns):
                value = dense[column]
                places[entry] = column * LANES
                values[entry, 0] = value
                entry += np.uint64(value != 0)
        else:
            for column in range(columns):
                a = layers[0, row, column]
                b = layers[1, row, column]
                places[entry] = column * LANES
                values[entry, 0] = a
                values[entry, 1] = b
                entry += np.uint64((a != 0) | (b != 0))
        stops[row] = entry


@jit
def gather_panels(weights: Array, rows: Array) -> Array:
    """[panels, inputs, LANES]: panel p is `weights[rows[p]].T`.

    `weights` is [outputs, inputs] and `rows` is [panels, LANES]. Row -1 stands for zeros.
    """
    inputs = weights.shape[1]
    panels = aligned(rows.size * inputs, weights).reshape((len(rows), inputs, LANES))
    for p in range(len(rows)):
        for lane in range(LANES):
            row = rows[p, lane]
            for column in range(inputs):
                panels[p, column, lane] = weights[np.uint64(row), column] if row >= 0 else 0
    return panels


def padded(columns: int) -> int:
    """The columns of as many whole panels as these take."""
    return columns + -columns % LANES


def panels_of(weights: Array) -> Array:
    """`gather_panels` for all the rows in order. Zeros fill the last panel."""
    rows = np.arange(padded(len(weights)))
    rows[len(weights) :] = -1
    return gather_panels(np.ascontiguousarray(weights), rows.reshape(-1, LANES))


@jit(inline="always")
def row_times_panel(places: Array, values: Array, first: Any, stop: Any, panel: Array) -> Any:
    """`row @ panel`, for the row of a `Sparse`'s first matrix with entries `first` to `stop`."""
    one = np.uint64(1)
    two = np.uint64(2)
    # With two running sums, a multiplication need not wait for the one before it.
    even = splat(panel, 0)
    odd = splat(panel, 0)
    i = first
    while i + one < stop:
        even = multiply_add(splat(panel, values[i, 0]), load(panel, places[i]), even)
        odd = multiply_add(splat(panel, values[i + one, 0]), load(panel, places[i + one]), odd)
        i += two
    if i < stop:
        even = multiply_add(splat(panel, values[i, 0]), load(panel, places[i]), even)
    return add(even, odd)


@kernel
def times_panel(
    matrix: Sparse, first: int, stop: int, panel: Array, out: Array, base: int, stride: int
) -> None:
    """Write `matrix[r] @ panel` at `out.flat[base + r * stride]`, for rows `first` to `stop`.

    `matrix` is [rows, inputs] and `panel` is [inputs, LANES].
    """
    starts, stops, places, values = matrix
    for row in range(first, stop):
        total = row_times_panel(places, values, starts[row], stops[row], panel)
        store(out, base + row * stride, total)


@kernel
def _multiply(matrix: Sparse, panels: Array, out: Array, worker: int, count: int) -> None:
    """`out` [rows, panels * LANES] = `matrix @ weights.T`, for one worker's rows."""
    begin, end = part_of(len(out), worker, count)
    for first in range(begin, end, _ROWS_AT_ONCE):
        stop = min(first + _ROWS_AT_ONCE, end)
        for p in range(len(panels)):
            times_panel(matrix, first, stop, panels[p], out, p * LANES, out.shape[1])


class Product:
    """`inputs @ weights.T`, for fixed `weights` [outputs, size]."""

    def __init__(self, weights: Array) -> None:
        self._outputs = len(weights)
        self._panels = panels_of(weights)

    def __call__(self, inputs: Array, out: Array | None = None) -> Array:
        """[rows, outputs]. `inputs` [rows, size] may have further columns of zeros.

        `out`, if given, is contiguous and [rows, `padded(outputs)`].
        """
        panels = self._panels
        rows = len(inputs)
        matrix = compress(np.ascontiguousarray(inputs, panels.dtype)[None])
        if out is None:
            out = np.empty((rows, padded(self._outputs)), panels.dtype)
        share(_multiply, rows * panels.size, matrix, panels, out)
        return out[:, : self._outputs]
