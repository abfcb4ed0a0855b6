"""The pooling kernel's backward pass. It equals torch's autograd through `plain.pooled`.

Max-pooling passes a feature's gradient to one window of a text, its *winner*. So this touches one
word for each term of each text, however long the text is.
"""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.batch import Batch
from ...kernels.compiling import jit, kernel
from ...kernels.simd import LANES, absolute, aligned, load, multiply_add, splat, store
from ...kernels.threads import part_of, share
from ...support.arrays import Array
from .blocks import Blocks, PaddedTexts, blocks_of, pad_texts
from .boxes import CENTRE, RADIUS, WORD
from .pooling import LOW, OWN, Pooled
from .shape import Convolutions

# The columns of `_GradientWorkspace.winners`: the layer of the inputs, the window's position in
# the padded texts, and its index in a panel of `Pooled.word`, which is -1 for the slots' own words.
_LAYER, _POSITION, _CHOICE = range(3)
# For one feature and text: two winners for each of three sides.
_MOST_WINNERS = 6


class _Job(NamedTuple):
    """The arguments and results of `pool_backward`. `chosen` is `Pooled.word`, flattened."""

    gradient: Array
    where: Array
    chosen: Array
    inputs: Array
    filters: Array
    blocks: Blocks
    texts: PaddedTexts
    first_side: int
    epsilon: float
    to_inputs: Array
    to_filters: Array


class _GradientWorkspace(NamedTuple):
    """One worker's lists for the current feature, and for the current term of that feature.

    Attributes:
        winners: [most, 3]: the feature's winners.
        amounts: [most]: the gradient of each winner.
        places: [most]: where the input row that gave the term starts, for each winner in a text.
        row_amounts: [most]: the gradient of each of those.
        weights: [size]: the term's row of the filters, padded with zeros.
        to_weights: [size]: the gradient of those weights.
        to_magnitudes: [size]: the gradient of their absolute values, which multiply the radii.
    """

    winners: Array
    amounts: Array
    places: Array
    row_amounts: Array
    weights: Array
    to_weights: Array
    to_magnitudes: Array


def pool_backward(
    gradient: Array,
    pooled: Pooled,
    inputs: Array,
    filters: Array,
    shape: Convolutions,
    batch: Batch,
    sides: range,
    epsilon: float,
) -> tuple[Array, Array]:
    """The gradients of `pool`'s `inputs` [layers, rows, size] and of `filters` [terms, size].

    `gradient` [sides, texts, features] is that of `pooled.best`, whose winners were tracked.
    """
    blocks = blocks_of(shape)
    job = _Job(
        gradient=gradient,
        where=pooled.where,
        chosen=pooled.word.reshape(-1),
        inputs=inputs,
        filters=filters,
        blocks=blocks,
        texts=pad_texts(batch.tokens, batch.offsets, blocks.reach),
        first_side=sides.start,
        epsilon=float(epsilon),
        to_inputs=aligned(inputs.size, inputs).reshape(inputs.shape),
        to_filters=np.empty_like(filters),
    )
    share(_allocate_and_run, len(sides) * batch.texts * filters.size, job)
    return job.to_inputs, job.to_filters


@jit(inline="always")
def _append(winners: Array, amounts: Array, found: int, winner: Any, amount: float) -> int:
    """Add a winner to the list unless its gradient is zero, and return the list's new length."""
    winners[found, _LAYER], winners[found, _POSITION], winners[found, _CHOICE] = winner
    amounts[found] = amount
    return found + (amount != 0)


@kernel
def _word_winners(
    gradient: Array,
    where: Array,
    firsts: Array,
    feature: int,
    first_side: int,
    epsilon: float,
    winners: Array,
    amounts: Array,
) -> int:
    """List a feature's winners under the `window` bound, and return their number.

    A bound's gradient is split by `epsilon` between the words that gave it and the text's own.
    """
    found = 0
    for index in range(len(gradient)):
        swapped = 0.0 if first_side + index == OWN else epsilon
        for text in range(len(firsts)):
            amount = gradient[index, text, feature]
            position = firsts[text] + int(where[index, text, feature])
            choice = (index * len(firsts) + text) * LANES + feature % LANES
            found = _append(winners, amounts, found, (0, position, choice), amount * swapped)
            found = _append(winners, amounts, found, (0, position, -1), amount * (1 - swapped))
    return found


@kernel
def _box_winners(
    gradient: Array,
    where: Array,
    firsts: Array,
    feature: int,
    first_side: int,
    winners: Array,
    amounts: Array,
) -> int:
    """List a feature's winners under the `ibp` bound, the radii last, and return their number."""
    found = 0
    if first_side == OWN:
        for text in range(len(firsts)):
            position = firsts[text] + int(where[OWN, text, feature])
            amount = gradient[OWN, text, feature]
            found = _append(winners, amounts, found, (WORD, position, -1), amount)
    lower = LOW - first_side
    upper = lower + 1
    for layer, sign in ((CENTRE, 1), (RADIUS, -1)):
        for text in range(len(firsts)):
            to_lower = sign * gradient[lower, text, feature]
            to_upper = gradient[upper, text, feature]
            lower_at = firsts[text] + int(where[lower, text, feature])
            upper_at = firsts[text] + int(where[upper, text, feature])
            # Where both bounds won at one position, a single winner takes both gradients.
            merged = to_lower if lower_at == upper_at else 0.0
            found = _append(winners, amounts, found, (layer, lower_at, -1), to_lower - merged)
            found = _append(winners, amounts, found, (layer, upper_at, -1), to_upper + merged)
    return found


@jit(inline="always")
def _product_backward(
    inputs: Array, to_inputs: Array, places: Array, amounts: Array, part: Any, weights: Any
) -> Any:
    """The backward pass of `input row * weights`, for `LANES` columns of some rows.

    `part` is (first, stop, column), where `first` and `stop` index `places` and `amounts`. It adds
    to the rows' gradients, and returns that of the weights.
    """
    first, stop, column = part
    total = splat(inputs, 0)
    for i in range(np.uint64(first), np.uint64(stop)):
        amount = splat(inputs, amounts[i])
        at = places[i] + column
        total = multiply_add(amount, load(inputs, at), total)
        store(to_inputs, at, multiply_add(amount, weights, load(to_inputs, at)))
    return total


@jit(nogil=True)
def _allocate_and_run(job: _Job, worker: int, count: int) -> None:
    most = _MOST_WINNERS * len(job.texts.firsts) + 1
    size = job.inputs.shape[2]
    real = job.inputs.dtype
    workspace = _GradientWorkspace(
        winners=np.empty((most, 3), np.int64),
        amounts=np.empty(most, real),
        places=np.empty(most, np.int64),
        row_amounts=np.empty(most, real),
        weights=np.zeros(size, real),
        to_weights=np.zeros(size, real),
        to_magnitudes=np.zeros(size, real),
    )
    _backward(job, workspace, worker, count)


@kernel
def _backward(job: _Job, workspace: _GradientWorkspace, worker: int, count: int) -> None:
    """`pool_backward`, for one worker's columns of every row, so that each sum has one order."""
    gradient, where, chosen, inputs, filters, blocks, texts, first_side, epsilon = job[:9]
    to_inputs = job.to_inputs
    winners, amounts, places, row_amounts, weights, to_weights, to_magnitudes = workspace
    depth, words, size = inputs.shape
    rows, firsts, _ = texts
    first, stop = part_of(size // LANES, worker, count)
    begin = first * LANES
    end = stop * LANES
    unpadded_end = min(end, filters.shape[1])
    for word in range(depth * words):
        for column in range(begin, end, LANES):
            store(to_inputs, word * size + column, splat(inputs, 0))

    for feature in range(gradient.shape[2]):
        if depth > 1:
            found = _box_winners(gradient, where, firsts, feature, first_side, winners, amounts)
        else:
            found = _word_winners(
                gradient, where, firsts, feature, first_side, epsilon, winners, amounts
            )
        width = blocks.width[feature // LANES]
        for k in range(width):
            panel = blocks.panel[feature // LANES] + k
            term = blocks.terms[panel, feature % LANES]
            if term < 0:
                continue

            # List the input row at offset k of each winner, unless that offset is in the padding.
            listed = 0
            first_radius = 0
            for i in range(found):
                layer = winners[i, _LAYER]
                choice = winners[i, _CHOICE]
                word = int(rows[np.uint64(winners[i, _POSITION] + k - (width - 1) // 2)]) - 1
                if choice >= 0:
                    word = chosen[panel * len(gradient) * len(firsts) * LANES + choice]
                places[listed] = (layer * words + word) * size
                row_amounts[listed] = amounts[i]
                listed += word >= 0
                if layer != RADIUS:
                    first_radius = listed

            row = filters[term]
            to_row = job.to_filters[term]
            for column in range(np.uint64(begin), np.uint64(unpadded_end)):
                weights[column] = row[column]
            for at in range(begin, end, LANES):
                own = load(weights, at)
                part = (0, first_radius, at)
                total = _product_backward(inputs, to_inputs, places, row_amounts, part, own)
                store(to_weights, at, total)
                radii = (first_radius, listed, at)
                own = absolute(own)
                total = _product_backward(inputs, to_inputs, places, row_amounts, radii, own)
                store(to_magnitudes, at, total)
            for column in range(np.uint64(begin), np.uint64(unpadded_end)):
                to_row[column] = to_weights[column] + np.sign(row[column]) * to_magnitudes[column]
