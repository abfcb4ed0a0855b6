"""The pooling kernel as a differentiable torch operation, for training on a CPU.

Max-pooling passes the gradient at one position a filter, so the backward pass touches one word for
each term of each text, however long the text is.
"""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ..support.arrays import Array
from .batch import Batch
from .pooling import OWN, box_corners, filter_panels, pool
from .shape import Convolutions
from .simd import LANES, load, multiply_add, splat, store
from .threads import workers


def pooled(
    vectors: Tensor,
    filters: Tensor,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    bound: str,
    epsilon: float,
) -> Tensor:
    """The same as `plain.pooled`."""
    boxes = bound == "ibp" and sides.stop > OWN + 1
    if boxes:
        own = vectors[: batch.slots]
        corners = box_corners(vectors.detach().numpy(), batch.starts, batch.others)
        low, high = vectors.gather(0, torch.from_numpy(corners).flatten(0, 1)).view(corners.shape)
        parts = [torch.lerp(own, (high + low) / 2, epsilon), (high - low) * (epsilon / 2)]
        vectors = torch.cat([*parts, own] if OWN in sides else parts)
    return _Pool.apply(vectors, filters, shape, batch, sides, epsilon, boxes)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        vectors: Tensor,
        filters: Tensor,
        shape: Convolutions,
        batch: Batch,
        sides: range,
        epsilon: float,
        boxes: bool,
    ) -> Tensor:
        words, weights = (t.detach().contiguous().numpy() for t in (vectors, filters))
        panels, track = filter_panels(weights, shape), any(ctx.needs_input_grad)
        found = pool(words, panels, shape, batch, sides, epsilon=epsilon, boxes=boxes, track=track)
        ctx.state = (words, weights, found.slot, found.word, shape, batch, sides, epsilon, boxes)
        return torch.from_numpy(found.best)

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        words, weights, slot, word, shape, batch, sides, epsilon, boxes = ctx.state
        size = words.shape[1]
        words, weights = _padded(words), _padded(weights)
        gradient = outputs[0].permute(2, 0, 1).contiguous().numpy()
        to_words, to_weights = np.zeros_like(words), np.zeros_like(weights)
        count = workers(slot.size * size)

        def spread(who: Array, first: int, shares: list[float], by: Array, into: Array) -> None:
            """Send each side's gradient, times its share, to the words `who + first`."""
            scale = np.array(shares[sides.start : sides.stop], words.dtype)
            job = (who, gradient, scale, shape.feature_of_term, words[first:], by, to_words[first:])
            if count == 1:
                _spread_share(*job, into, 0, 1)
            else:
                _spread(*job, into, count)

        if boxes:
            to_sizes = np.zeros_like(weights)
            spread(slot, 0, [0, 1, 1], weights, to_weights)
            spread(slot, batch.slots, [0, -1, 1], np.abs(weights), to_sizes)
            spread(slot, 2 * batch.slots, [1, 0, 0], weights, to_weights)
            to_weights += to_sizes * np.sign(weights)
        else:
            spread(word, 0, [1, epsilon, epsilon], weights, to_weights)
            spread(slot, 0, [0, 1 - epsilon, 1 - epsilon], weights, to_weights)
        found = [torch.from_numpy(array[:, :size]) for array in (to_words, to_weights)]
        return (*found, None, None, None, None, None)


def _padded(matrix: Array) -> Array:
    missing = -matrix.shape[1] % LANES
    return np.pad(matrix, ((0, 0), (0, missing))) if missing else matrix


@njit(cache=True)
def _spread_share(
    who: Array,
    gradient: Array,
    scale: Array,
    feature_of: Array,
    words: Array,
    weights: Array,
    to_words: Array,
    to_weights: Array,
    worker: int,
    count: int,
) -> None:
    """Each worker owns some coordinates of every row, so sums have one order and no races."""
    size, texts, chunks = words.shape[1], who.shape[2], words.shape[1] // LANES
    first, stop = chunks * worker // count * LANES, chunks * (worker + 1) // count * LANES
    places = np.empty(len(scale) * texts + 1, np.int64)
    amounts = np.empty(len(scale) * texts + 1, words.dtype)
    for term in range(len(who)):
        live = 0
        for side in range(len(scale)):
            for text in range(texts if scale[side] != 0 else 0):
                places[live] = who[term, side, text] * size
                amounts[live] = gradient[feature_of[term], side, text] * scale[side]
                live += (amounts[live] != 0) & (places[live] >= 0)
        for column in range(first, stop, LANES):
            weight, total = load(weights, term * size + column), splat(words, 0)
            for i in range(live):
                amount, at = splat(words, amounts[i]), places[i] + column
                total = multiply_add(amount, load(words, at), total)
                store(to_words, at, multiply_add(amount, weight, load(to_words, at)))
            at = term * size + column
            store(to_weights, at, multiply_add(splat(words, 1), total, load(to_weights, at)))


@njit(cache=True, parallel=True)
def _spread(
    who: Array,
    gradient: Array,
    scale: Array,
    feature_of: Array,
    words: Array,
    weights: Array,
    to_words: Array,
    to_weights: Array,
    count: int,
) -> None:
    for worker in prange(count):
        share = np.int64(worker)
        _spread_share(
            who, gradient, scale, feature_of, words, weights, to_words, to_weights, share, count
        )
