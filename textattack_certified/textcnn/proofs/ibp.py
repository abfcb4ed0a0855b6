"""The `ibp` bound: interval bound propagation, as in appendix B of the EIBC paper.

Each position gets the smallest box that holds the vectors of all its choices, and each layer maps
a box around its inputs to a box around its outputs. So every text of the choices stays inside.
The first box also holds many vectors that are no word's, which is why the bound is loose.
"""

import numpy as np

from ...support.arrays import Array
from . import interval
from .network import Choices, Network, pool


def margins(network: Network, choices: Choices, own: int) -> Array:
    """[classes - 1]: a lower bound on the margin of `own` over each rival, whatever is chosen."""
    # The boxes [positions, projection] of equation 5, taken after the first layer.
    centres = np.zeros((len(choices), len(network.bias["project"])))
    radii = np.zeros_like(centres)
    for position, rows in enumerate(choices):
        vectors = network.vectors(rows)
        centres[position] = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        radii[position] = (vectors.max(axis=0) - vectors.min(axis=0)) / 2

    # Equation 23 for the filters: each term [positions, reach, features] is within its slack.
    terms = network.terms(centres)
    slack = np.tensordot(radii, np.abs(network.filters), axes=(1, 2))

    lower = pool(network.convolve(terms - slack))
    upper = pool(network.convolve(terms + slack))
    return interval.margins(network, lower, upper, own, fold=False)
