"""Confidence bounds on the chance of a vote."""

import math

import numpy as np
from scipy.special import betaincinv, betaln, xlog1py, xlogy

from ..support.arrays import Array


def log_wealth(hits: Array | int, draws: Array | int, tau: float) -> Array:
    """The log of a gambler's wealth from betting against the claim that the chance is `tau`.

    If the claim is true, the wealth ever reaches 1/alpha with probability at most alpha (Ville's
    inequality), so it may be watched after every vote. See Voracek (2024).
    """
    misses = np.subtract(draws, hits)
    mixture = betaln(np.add(hits, 0.5), misses + 0.5) - math.log(math.pi)
    return mixture - xlogy(hits, tau) - xlog1py(misses, -tau)


def shows_above(hits: Array | int, draws: Array | int, tau: float, alpha: float) -> Array:
    return (hits > tau * np.asarray(draws)) & (log_wealth(hits, draws, tau) >= -math.log(alpha))


def sequential_lower(hits: int, draws: int, alpha: float) -> float:
    """A lower bound that holds whenever sampling stopped, which Clopper-Pearson's does not."""
    low, high = 0.0, hits / max(draws, 1)
    for _ in range(50 if hits else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if shows_above(hits, draws, middle, alpha) else (low, middle)
    return low


def clopper_pearson_lower(hits: int, draws: int, alpha: float) -> float:
    """The exact one-sided bound, for a number of draws fixed beforehand."""
    return float(betaincinv(hits, draws - hits + 1, alpha)) if hits else 0.0
