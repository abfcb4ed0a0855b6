"""The `window` bound, which is never looser than `ibp`.

A filter's output is a sum with one term for each word in its window, and words are swapped
independently. So its exact range is the sum of each term's range. Intervals take over from there.
"""

from weakref import WeakKeyDictionary

import numpy as np

from ...support.arrays import Array
from . import interval
from .network import Network, Options, pool

_REMEMBERED_TERMS = 30_000_000
# For each network, the least and greatest terms of the sets of rows that it met most recently.
_term_ranges = WeakKeyDictionary[Network, dict[tuple[int, ...], tuple[Array, Array]]]()


def sum_range(network: Network, options: Options) -> tuple[Array, Array]:
    """The least and the greatest output of each filter at each position."""
    known = _term_ranges.setdefault(network, {})
    for oldest in list(known)[: -1 - _REMEMBERED_TERMS // network.filters[..., 0].size]:
        del known[oldest]
    new = set(options).difference(known)
    terms = iter(network.terms(network.vectors([row for rows in new for row in rows])))
    for rows in new:
        own = [next(terms) for _ in rows]
        known[rows] = np.min(own, axis=0), np.max(own, axis=0)
    known.update({rows: known.pop(rows) for rows in set(options)})
    lower = network.convolve([known[rows][0] for rows in options])
    upper = network.convolve([known[rows][1] for rows in options])
    return lower, upper


def margins(network: Network, options: Options, own: int) -> Array:
    """For each rival class, a lower bound on the lead of class `own` over all the options."""
    lower, upper = sum_range(network, options)
    return interval.margins(network, pool(lower), pool(upper), own, fold=True)
