"""The bound at a leaf of a search tree: a function below the margin that adds up over positions.

Each ReLU and each maximum is replaced by a line on its safe side, as in CROWN (Zhang et al. 2018).
"""

import numpy as np

from ...support.arrays import Array
from . import interval, window
from .network import Network, Options, pool


def chord(lower: Array, upper: Array, floor: Array | float) -> tuple[Array, Array]:
    """The slope and intercept of the line above max(x, `floor`) from `lower` to `upper`."""
    start = np.maximum(lower, floor)
    rise = np.maximum(upper, floor) - start
    slope = np.divide(rise, upper - lower, out=np.zeros_like(rise), where=upper > lower)
    return slope, start - slope * lower


def relax(network: Network, options: Options, own: int, rival: int) -> tuple[float, list[Array]]:
    """A constant and each option's cost. The margin is at least it plus the chosen ones' costs."""
    lower, upper = window.sum_range(network, options)

    # A hidden unit that helps is at least 0 and at least its input. One that hurts needs a chord.
    lead = network.weight["output"][own] - network.weight["output"][rival]
    least, most = interval.hidden_range(network, pool(lower), pool(upper))
    slope, intercept = chord(least, most, 0.0)
    unit_weights = lead * np.where(lead > 0, most >= -least, slope)
    constant = network.bias["output"][own] - network.bias["output"][rival]
    constant += np.minimum(lead, 0) @ intercept + unit_weights @ network.bias["hidden"]
    weights = unit_weights @ network.weight["hidden"]

    # A feature that helps is at least 0 and at least any one window. One that hurts is at most the
    # greater of one window and of all that the others can reach. Any choice of window is sound.
    leading = np.where(weights > 0, lower, upper)
    chosen = np.argmax(leading >= leading.max(axis=0) - 1e-12, axis=0)  # The first, at a tie.
    positions = np.arange(len(options))[:, None]
    others = pool(np.where(positions == chosen, 0, upper))
    features = np.arange(len(weights))
    least = lower[chosen, features]
    slope, intercept = chord(least, upper[chosen, features], others)
    window_weights = weights * np.where(weights > 0, least >= 0, slope)
    constant += np.minimum(weights, 0) @ intercept + window_weights @ network.bias["filters"]

    # A window is linear in the vectors of its words.
    gradient = np.zeros((len(options), len(network.bias["project"])))
    for row, filters in enumerate(network.filters):
        gradient += ((positions + row - network.back == chosen) * window_weights) @ filters
    return constant, [network.vectors(rows) @ gradient[at] for at, rows in enumerate(options)]
