"""The bound at a leaf of a search tree: a function below the margin that adds up over positions.

As in CROWN (Zhang et al. 2018), it works back from the margin. At each step the margin is at least
a constant plus a weighted sum of one layer's outputs. Each ReLU and each maximum is then replaced
by a line: one below it where its weight is positive, and one above it where that is negative.
Either can only lower the sum. What is left is linear in the words' vectors.
"""

import numpy as np

from ...support.arrays import Array
from . import interval, window
from .network import Choices, Network, pool


def relax(network: Network, choices: Choices, own: int, rival: int) -> tuple[float, list[Array]]:
    """A constant, and for each position a cost for each of its rows.

    The margin of any text of the choices is at least the constant plus the costs of its rows.
    """
    lower, upper = window.sum_range(network, choices)
    constant, feature_weights = _through_hidden_layer(network, pool(lower), pool(upper), own, rival)
    offset, chosen, window_weights = _through_pooling(network, lower, upper, feature_weights)
    gradient = _through_filters(network, len(choices), chosen, window_weights)
    costs = [network.vectors(rows) @ gradient[position] for position, rows in enumerate(choices)]
    return constant + offset, costs


def chord(lower: Array, upper: Array, floor: Array | float) -> tuple[Array, Array]:
    """The slope and intercept of the line that meets max(x, `floor`) at `lower` and at `upper`.

    That function is convex, so between the two the line lies above it.
    """
    start = np.maximum(lower, floor)
    rise = np.maximum(upper, floor) - start
    slope = np.divide(rise, upper - lower, out=np.zeros_like(rise), where=upper > lower)
    return slope, start - slope * lower


def _through_hidden_layer(
    network: Network, lower: Array, upper: Array, own: int, rival: int
) -> tuple[float, Array]:
    """Over a box [features], the margin is at least: constant + weights @ features."""
    lead = network.weight["output"][own] - network.weight["output"][rival]  # [hidden]
    least, most = interval.hidden_range(network, lower, upper)
    # ReLU(x) is at least 0 and at least x. Either slope is sound, and this takes the closer one.
    slope_below = most >= -least
    slope_above, intercept = chord(least, most, 0.0)
    unit_weights = lead * np.where(lead > 0, slope_below, slope_above)

    constant = network.bias["output"][own] - network.bias["output"][rival]
    constant += np.minimum(lead, 0) @ intercept + unit_weights @ network.bias["hidden"]
    return constant, unit_weights @ network.weight["hidden"]


def _through_pooling(
    network: Network, lower: Array, upper: Array, weights: Array
) -> tuple[float, Array, Array]:
    """Replace each feature, which is a maximum over positions, by a line in one position's output.

    `lower` and `upper` [positions, features] limit the filters' outputs. The results are a
    constant, the position `chosen` [features], and the weight [features] of the terms summed there.
    """
    # Any position is sound. The one that is likeliest to hold the maximum is tightest.
    leading = np.where(weights > 0, lower, upper)
    chosen = np.argmax(leading >= leading.max(axis=0) - 1e-12, axis=0)  # The first, at a tie.
    features = np.arange(len(weights))
    least = lower[chosen, features]

    # A feature is at least 0, and at least the output x at the chosen position.
    slope_below = least >= 0
    # It is at most max(x, others), where `others` is the most that 0 or any other position gives.
    positions = np.arange(len(lower))[:, None]
    others = pool(np.where(positions == chosen, 0, upper))
    slope_above, intercept = chord(least, upper[chosen, features], others)

    window_weights = weights * np.where(weights > 0, slope_below, slope_above)
    constant = np.minimum(weights, 0) @ intercept + window_weights @ network.bias["filters"]
    return constant, chosen, window_weights


def _through_filters(network: Network, length: int, chosen: Array, weights: Array) -> Array:
    """[positions, projection]: the weight of each word's vector. This step is exact."""
    positions = np.arange(length)[:, None]
    gradient = np.zeros((length, len(network.bias["project"])))
    for row, filters in enumerate(network.filters):
        goes_to_chosen = positions + row - network.back == chosen  # [positions, features]
        gradient += (goes_to_chosen * weights) @ filters
    return gradient
