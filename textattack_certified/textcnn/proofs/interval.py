"""Interval arithmetic for the last two layers, which every bound uses.

A *box* is a lower and an upper limit for each entry of a vector.
"""

import numpy as np

from ...support.arrays import Array
from .network import Network, relu


def affine(weight: Array, bias: Array | float, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The exact range of each output of `weight` x + `bias` over a box (equation 23).

    An output is farthest from its value at the centre when each input is at one end of its range,
    on the side of its weight's sign.
    """
    centre = (upper + lower) / 2 @ weight.T + bias
    radius = (upper - lower) / 2 @ np.abs(weight).T
    return centre - radius, centre + radius


def hidden_range(network: Network, lower: Array, upper: Array) -> tuple[Array, Array]:
    """A box [hidden] around the hidden layer before its ReLU, from one around the features."""
    return affine(network.weight["hidden"], network.bias["hidden"], lower, upper)


def margins(network: Network, lower: Array, upper: Array, own: int, *, fold: bool) -> Array:
    """[classes - 1]: a lower bound on the margin over each rival, from a box around the features.

    The paper takes the least logit of `own` less the greatest of the rival (equation 27), though
    one input seldom gives both. `fold` subtracts the two rows of weights first, which is tighter.
    """
    lower, upper = map(relu, hidden_range(network, lower, upper))  # Equation 24: ReLU keeps order.
    weight = network.weight["output"]
    bias = network.bias["output"]
    if fold:
        leads, _ = affine(weight[own] - weight, bias[own] - bias, lower, upper)
    else:
        least, most = affine(weight, bias, lower, upper)
        leads = least[..., [own]] - most
    return np.delete(leads, own, axis=-1)
