"""The check of a search tree: its branches cover every choice of words, and each leaf is bounded.

A tree is listed in preorder. `None` is a leaf. `[position, rows]` is followed by the subtree in
which that position takes one of those rows, and then by the subtree in which it takes any other.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from . import linear, window
from .network import Network, Options

Tree = Sequence[tuple[int, Collection[int]] | None]


def leaves(tree: Tree, options: Options) -> Iterator[Options]:
    """Each leaf's options. Together they hold every choice, or this raises a ValueError."""
    pending = [options]
    for node in tree:
        if not pending:
            raise ValueError("its tree goes on after the last leaf")
        choices = pending.pop()
        if node is None:
            yield choices
            continue
        position, listed = node
        for side in (False, True):
            narrowed = list(choices)
            narrowed[position] = tuple(row for row in choices[position] if (row in listed) == side)
            pending.append(narrowed)
    if pending:
        raise ValueError("a branch of its tree is missing")


def leaf_margin(
    network: Network, text: Sequence[int], leaf: Options, cap: int, own: int, rival: int
) -> float:
    """A lower bound on `own`'s lead over `rival` in a leaf, within `cap` swaps of `text`."""
    spare = cap - sum(row not in rows for row, rows in zip(text, leaf, strict=True))
    if spare == 0:  # The swaps that the leaf forces use up the cap.
        leaf = [(row,) if row in rows else rows for row, rows in zip(text, leaf, strict=True)]
    if spare < 0 or not all(leaf):
        return np.inf  # No allowed text is in it.
    bound, costs = linear.relax(network, leaf, own, rival)
    gains = []
    for row, rows, cost in zip(text, leaf, costs, strict=True):
        unswapped = cost[rows.index(row)] if row in rows else cost.min()
        bound += unswapped
        gains.append(unswapped - cost.min())
    bound -= sum(sorted(gains, reverse=True)[:spare])
    return max(bound, window.margins(network, leaf, own)[rival - (rival > own)])
