"""Type II: Gaussian noise on word embeddings (UniT, Theorem 1)."""

import math
from collections.abc import Sequence

from scipy.special import ndtr, ndtri

_ROUNDING = 1e-9  # The radius to cover must never come out too small.


def needed_radius(squared_distances: Sequence[float], max_swaps: int | None) -> float:
    """R^, from each position's largest squared distance to a synonym."""
    largest = sorted(squared_distances, reverse=True)[:max_swaps]
    return math.sqrt(math.fsum(largest)) * (1 + _ROUNDING)


def threshold(radius: float, sigma: float) -> float:
    """The chance that a class needs for its certified radius to reach `radius`."""
    return float(ndtr(radius / sigma))


def certified_radius(lower: float, sigma: float) -> float:
    return sigma * float(ndtri(lower)) if lower > 0.5 else 0.0
