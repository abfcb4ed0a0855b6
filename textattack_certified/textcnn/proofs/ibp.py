"""The `ibp` bound: interval bound propagation, as in EIBC (Wang et al. 2023, appendix B)."""

import numpy as np

from ...support.arrays import Array
from . import interval
from .network import Network, Options, pool


def margins(network: Network, options: Options, own: int) -> Array:
    """For each rival class, a lower bound on the lead of class `own` over all the options."""
    centres = np.zeros((len(options), len(network.bias["project"])))
    radii = np.zeros_like(centres)
    for position, rows in enumerate(options):  # Equation 5, taken after the first layer.
        vectors = network.vectors(rows)
        centres[position] = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        radii[position] = (vectors.max(axis=0) - vectors.min(axis=0)) / 2
    terms = network.terms(centres)  # Equation 23.
    slack = np.tensordot(radii, np.abs(network.filters), axes=(1, 2))
    lower = pool(network.convolve(terms - slack))
    upper = pool(network.convolve(terms + slack))
    return interval.margins(network, lower, upper, own, fold=False)
