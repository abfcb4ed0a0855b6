"""The check of a search tree: its branches cover every choice of words, and each leaf is bounded.

A tree is listed in preorder. `None` is a leaf. `[position, rows]` is followed by the subtree in
which that position takes one of those rows, and then by the subtree in which it takes any other.
Whatever a node lists, its two sides share out all of its texts, so a forged tree can lose none.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from . import linear, window
from .network import Choices, Network

Tree = Sequence[tuple[int, Collection[int]] | None]


def leaves(tree: Tree, choices: Choices) -> Iterator[Choices]:
    """Each leaf's choices. Together they hold every text, or this raises a ValueError."""
    pending = [choices]  # Of the subtrees that are still to come, with the next one last.
    for node in tree:
        if not pending:
            raise ValueError("its tree goes on after the last leaf")
        current = pending.pop()
        if node is None:
            yield current
            continue
        position, listed = node
        for side in (False, True):
            narrowed = list(current)
            narrowed[position] = tuple(row for row in current[position] if (row in listed) == side)
            pending.append(narrowed)
    if pending:
        raise ValueError("a branch of its tree is missing")


def leaf_margin(
    network: Network, text: Sequence[int], leaf: Choices, cap: int, own: int, rival: int
) -> float:
    """A lower bound on the margin of any text of a leaf that is within `cap` swaps of `text`."""
    forced = sum(row not in rows for row, rows in zip(text, leaf, strict=True))
    spare = cap - forced
    if spare == 0:  # Every word that the leaf lets stay must stay.
        leaf = [(row,) if row in rows else rows for row, rows in zip(text, leaf, strict=True)]
    if spare < 0 or not all(leaf):
        return np.inf  # No allowed text is in it.

    # Keep each word that can be kept, and give a forced swap its lowest cost. A further swap lowers
    # that sum by its position's gain at most, so the worst `spare` swaps take the largest gains.
    bound, costs = linear.relax(network, leaf, own, rival)
    gains = []
    for row, rows, cost in zip(text, leaf, costs, strict=True):
        unswapped = cost[rows.index(row)] if row in rows else cost.min()
        bound += unswapped
        gains.append(unswapped - cost.min())
    bound -= sum(sorted(gains, reverse=True)[:spare])

    # Both bounds are sound, so the greater is. The list of rivals leaves out `own`.
    return max(bound, window.margins(network, leaf, own)[rival - (rival > own)])
