"""Type II: Gaussian noise on word embeddings (UniT, Theorem 1)."""

import math
from collections.abc import Sequence

from scipy.special import ndtr, ndtri

# The needed radius is enlarged by this share, so that rounding never makes it too small.
_ROUNDING = 1e-9


def needed_radius(squared_distances: Sequence[float], max_swaps: int | None) -> float:
    """The paper's R-hat: how far the swaps can move a text's embeddings, in the L2 norm.

    `squared_distances` has, for each position, the largest squared distance to a synonym.
    """
    largest = sorted(squared_distances, reverse=True)[:max_swaps]
    return math.sqrt(math.fsum(largest)) * (1 + _ROUNDING)


def threshold(radius: float, sigma: float) -> float:
    """The probability that a class needs for its certified radius to reach `radius`."""
    return float(ndtr(radius / sigma))


def certified_radius(lower: float, sigma: float) -> float:
    """The L2 distance within which a class with a probability of at least `lower` still wins."""
    return sigma * float(ndtri(lower)) if lower > 0.5 else 0.0
