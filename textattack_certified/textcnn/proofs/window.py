"""The `window` bound, which is never looser than `ibp`.

A filter's output is a sum with one term for each word in its window, and words are swapped
independently. So its exact range is the sum of each term's range, and a term's range is found by
trying each word that can stand there. Intervals take over from there.
"""

from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from ...support.arrays import Array
from . import interval
from .network import Choices, Network, pool

_REMEMBERED_TERMS = 30_000_000
# For each network, the least and greatest terms of the sets of rows that it met most recently.
_remembered = WeakKeyDictionary[Network, dict[tuple[int, ...], tuple[Array, Array]]]()


def margins(network: Network, choices: Choices, own: int) -> Array:
    """[classes - 1]: a lower bound on the margin of `own` over each rival, whatever is chosen."""
    lower, upper = sum_range(network, choices)
    return interval.margins(network, pool(lower), pool(upper), own, fold=True)


def sum_range(network: Network, choices: Choices) -> tuple[Array, Array]:
    """The least and the greatest output [positions, features] of each filter at each position."""
    ranges = _term_ranges(network, choices)
    lower = network.convolve([least for least, _ in ranges])
    upper = network.convolve([greatest for _, greatest in ranges])
    return lower, upper


def _term_ranges(network: Network, choices: Choices) -> list[tuple[Array, Array]]:
    """For each position, the least and the greatest terms [reach, features] among its rows."""
    known = _remembered.setdefault(network, {})
    sets_kept = 1 + _REMEMBERED_TERMS // network.filters[..., 0].size
    for oldest in list(islice(known, max(0, len(known) - sets_kept))):
        del known[oldest]

    # One product gives the terms of all the new rows. Each set then takes its own, in order.
    new = set(choices).difference(known)
    terms = iter(network.terms(network.vectors([row for rows in new for row in rows])))
    for rows in new:
        own = [next(terms) for _ in rows]
        known[rows] = np.min(own, axis=0), np.max(own, axis=0)

    for rows in set(choices):
        known[rows] = known.pop(rows)  # It is now the most recent.
    return [known[rows] for rows in choices]
