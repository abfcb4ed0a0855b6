"""Intervals from the pooled features to the margins. Equations are EIBC's (Wang et al. 2023)."""

import numpy as np

from ...support.arrays import Array
from .network import Network, relu


def affine(weight: Array, bias: Array | float, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The range of `weight` x + `bias` over the box from `lower` to `upper` (equation 23)."""
    centre = (upper + lower) / 2 @ weight.T + bias
    radius = (upper - lower) / 2 @ np.abs(weight).T
    return centre - radius, centre + radius


def hidden_range(network: Network, lower: Array, upper: Array) -> tuple[Array, Array]:
    """The hidden layer before its ReLU, from a box around the pooled features."""
    return affine(network.weight["hidden"], network.bias["hidden"], lower, upper)


def margins(network: Network, lower: Array, upper: Array, own: int, *, fold: bool) -> Array:
    """For each rival class, a lower bound on the lead of class `own`, from that box.

    The paper bounds each logit alone (equation 27). `fold` bounds differences, which is tighter.
    """
    lower, upper = map(relu, hidden_range(network, lower, upper))  # Equation 24.
    weight = network.weight["output"]
    bias = network.bias["output"]
    if fold:
        leads, _ = affine(weight[own] - weight, bias[own] - bias, lower, upper)
    else:
        least, most = affine(weight, bias, lower, upper)
        leads = least[..., [own]] - most
    return np.delete(leads, own, axis=-1)
