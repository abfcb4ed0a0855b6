"""The first layer, from embedding rows to word vectors, and the gradient of its weights."""

import numpy as np

from ...kernels.compiling import jit, kernel
from ...kernels.products import panels_of
from ...kernels.simd import (
    LANES,
    WIDE,
    aligned,
    if_greater,
    load,
    lowest_bit,
    multiply_add,
    next_index,
    prefetch,
    splat,
    store,
)
from ...kernels.threads import part_of, share
from ...support.arrays import Array

# The backward pass works on tiles of the embedding that fit the cache. A tile has as many words as
# an integer has bits.
_TILE_WORDS = 64
_TILE_COLUMNS = 2 * LANES


class Projection:
    """`relu(embedding[rows] @ weights.T + bias)`, or the same without the ReLU.

    `weights` is [size, dimensions] and `bias` is [size].
    """

    def __init__(self, weights: Array, bias: Array, relu: bool = True) -> None:
        self._panels = panels_of(weights)
        self._floor = 0.0 if relu else -np.inf
        self.size = len(self._panels) * LANES
        self._bias = np.zeros(self.size, bias.dtype)
        self._bias[: len(bias)] = bias

    def __call__(self, embedding: Array, rows: Array) -> Array:
        """[rows, size], padded with zeros to a multiple of `LANES` columns."""
        out = aligned(len(rows) * self.size, self._bias).reshape(len(rows), self.size)
        rows = rows.astype(np.uint32)
        cost = len(rows) * self._panels.size
        share(_project, cost, embedding, rows, self._panels, self._bias, self._floor, out)
        return out


@kernel
def _project(
    embedding: Array,
    rows: Array,
    panels: Array,
    bias: Array,
    floor: float,
    out: Array,
    worker: int,
    count: int,
) -> None:
    """`out = maximum(floor, embedding[rows] @ weights.T + bias)`, for one worker's rows.

    `panels` is [panels, dimensions, LANES], and `out` is [rows, panels * LANES]. Words a and b, and
    on a `WIDE` CPU also c and d, share each load of weights. The last word is repeated to fill the
    last group.
    """
    first, stop = part_of(len(rows), worker, count)
    dimensions = np.uint64(panels.shape[1])
    width = len(bias)
    least = splat(panels, floor)
    for a in range(first, stop, 4 if WIDE else 2):
        b = min(a + 1, stop - 1)
        c = min(a + 2, stop - 1)
        d = min(a + 3, stop - 1)
        row_a = rows[a]
        row_b = rows[b]
        row_c = rows[c]
        row_d = rows[d]
        for ahead in range(d + 1, min(d + 5, stop)):
            for column in range(0, panels.shape[1], LANES // 2):
                prefetch(embedding, rows[ahead] * panels.shape[1] + column)
        for p in range(len(panels)):
            sum_a = load(bias, p * LANES)
            sum_b = sum_a
            sum_c = sum_a
            sum_d = sum_a
            i = np.uint64(0)
            while i < dimensions:
                weights = load(panels, (np.uint64(p) * dimensions + i) * np.uint64(LANES))
                sum_a = multiply_add(splat(panels, embedding[row_a, i]), weights, sum_a)
                sum_b = multiply_add(splat(panels, embedding[row_b, i]), weights, sum_b)
                if WIDE:
                    sum_c = multiply_add(splat(panels, embedding[row_c, i]), weights, sum_c)
                    sum_d = multiply_add(splat(panels, embedding[row_d, i]), weights, sum_d)
                i = next_index(i)
            store(out, a * width + p * LANES, if_greater(least, sum_a, least, sum_a))
            store(out, b * width + p * LANES, if_greater(least, sum_b, least, sum_b))
            if WIDE:
                store(out, c * width + p * LANES, if_greater(least, sum_c, least, sum_c))
                store(out, d * width + p * LANES, if_greater(least, sum_d, least, sum_d))


def projection_gradients(gradient: Array, embedded: Array, outputs: int) -> tuple[Array, Array]:
    """The gradients of the weights and of the bias: `gradient.T @ embedded` and `gradient.sum(0)`.

    `embedded` is [words, dimensions]. `gradient` is [words, outputs and padding], and mostly zeros.
    """
    dimensions = embedded.shape[1]
    padded = dimensions + -dimensions % _TILE_COLUMNS
    to_weights = aligned(outputs * padded, embedded).reshape(outputs, -1)
    to_bias = np.zeros(outputs, embedded.dtype)
    cost = len(embedded) * to_weights.size // 4
    share(_projection_gradients, cost, gradient, embedded, to_weights, to_bias)
    return np.ascontiguousarray(to_weights[:, :dimensions]), to_bias


@jit(nogil=True)
def _projection_gradients(
    gradient: Array, embedded: Array, to_weights: Array, to_bias: Array, worker: int, count: int
) -> None:
    """`projection_gradients`, for one worker's outputs."""
    begin, end = part_of(len(to_weights), worker, count)
    own = to_weights[begin:end]
    own[:] = 0
    tile = aligned(_TILE_WORDS * _TILE_COLUMNS, to_weights).reshape((_TILE_WORDS, _TILE_COLUMNS))
    tile[:] = 0
    nonzero = np.empty(len(own), np.uint64)
    for first in range(0, len(embedded), _TILE_WORDS):
        group = gradient[first : first + _TILE_WORDS]
        _mark_nonzero(group, begin, nonzero, to_bias[begin:end])
        for column in range(0, to_weights.shape[1], _TILE_COLUMNS):
            _add_tile(embedded[first:], column, tile, group, begin, nonzero, own)


@kernel
def _mark_nonzero(gradient: Array, begin: int, nonzero: Array, to_bias: Array) -> None:
    """Set bit w of `nonzero[o]` if `gradient[w, begin + o]` is not zero, and add up `to_bias`.

    `gradient` has the rows of one tile's words. The others have an entry for each output.
    """
    nonzero[:] = 0
    for word in range(len(gradient)):
        row = gradient[word, begin:]
        for o in range(len(nonzero)):
            nonzero[o] |= np.uint64(row[o] != 0) << np.uint64(word)
        for o in range(len(nonzero)):
            to_bias[o] += row[o]


@kernel
def _add_tile(
    embedded: Array,
    column: int,
    tile: Array,
    gradient: Array,
    begin: int,
    nonzero: Array,
    to_weights: Array,
) -> None:
    """Copy a tile from `embedded`, and add `gradient.T @ tile` to its columns of `to_weights`."""
    for word in range(len(gradient)):
        source = embedded[word, column : column + _TILE_COLUMNS]
        for i in range(len(source)):
            tile[word, i] = source[i]
    for o in range(len(nonzero)):
        at = o * to_weights.shape[1] + column
        output = np.uint64(begin + o)
        left = load(to_weights, at)
        right = load(to_weights, at + LANES)
        bits = nonzero[o]
        while bits:
            word = lowest_bit(bits)
            bits = bits & (bits - np.uint64(1))
            amount = splat(tile, gradient[word, output])
            place = np.int64(word) * _TILE_COLUMNS
            left = multiply_add(amount, load(tile, place), left)
            right = multiply_add(amount, load(tile, place + LANES), right)
        store(to_weights, at, left)
        store(to_weights, at + LANES, right)
