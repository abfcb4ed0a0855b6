"""Branch and bound over word choices: a proof, a counterexample, or neither within the budget.

The search is not trusted. A proof comes with its trees, which `proofs.tree` can check.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

import numpy as np

from ...support.arrays import Array
from ..kernels.evaluator import Evaluator
from .node import Head, Relaxation, cheapest_options, contenders_of, relax
from .repooling import Repooling
from .term_table import TermTable

# Gradient steps from the root's first candidate. They find most counterexamples without a split.
_DESCENT_STEPS = 4

# Position to embedding row.
ChosenRows = dict[int, int]
# Position to option, the most harmful swap first.
_Picks = dict[int, int]
# In the form of `proofs.tree.Tree`.
Tree = list[tuple[int, list[int]] | None]


@dataclass(frozen=True)
class SearchResult:
    """A tree for each rival class if the text is proved, or swaps that break it, or neither.

    No single one of the swaps can be undone.
    """

    nodes: int
    trees: dict[int, Tree] | None = None
    swaps: ChosenRows | None = None


@dataclass(eq=False)
class _Node:
    """The texts of its parent, less those that use one of the options `excluded`."""

    rival: int
    parent: "_Node | None" = None
    excluded: Array | None = None
    # Once it is split: the position, and the rows that the first child keeps there.
    split: tuple[int, list[int]] | None = None
    children: list["_Node"] = field(default_factory=list)

    def preorder(self) -> Tree:
        listed = []
        pending = [self]
        while pending:
            node = pending.pop()
            listed.append(node.split)
            pending += reversed(node.children)
        return listed


class Verifier:
    """The exact search for one model, and for one text at a time."""

    def __init__(self, evaluator: Evaluator) -> None:
        weights = evaluator.weights
        self.evaluator = evaluator
        self.table = TermTable(evaluator)
        self.allowance = weights.allowance
        _, filter_bias = weights.layer("filters")
        self.head = Head(np.array(weights.shape.widths), filter_bias, *weights.layer("hidden"))
        self.output, self.output_bias = weights.layer("output")

    def decide(
        self,
        options: Sequence[tuple[int, ...]],
        own_class: int,
        cap: int | None,
        budget: int,
        exact: bool,
    ) -> SearchResult:
        """`options` lists each position's embedding rows, its own first.

        Unless `exact`, only the roots are bounded.
        """
        if not options or not np.isfinite(self.allowance):
            return SearchResult(0)
        return _Search(self, options, own_class, cap, budget).run(exact)


class _Search:
    """All positions' options are numbered end to end, and `_own` has each position's first."""

    def __init__(
        self,
        verifier: Verifier,
        options: Sequence[tuple[int, ...]],
        own_class: int,
        cap: int | None,
        budget: int,
    ) -> None:
        self._verifier = verifier
        self._class = own_class
        self._budget = budget
        self._cap = len(options) if cap is None else cap
        self._rows = np.fromiter(chain.from_iterable(options), np.int64)
        # A node narrows one position more than its parent, so scratch rows never run out.
        scratch = 2 * min(len(options), budget)
        self._choices = verifier.table.choices(options, self._rows, scratch)
        self._contenders = contenders_of(self._choices, verifier.head)
        self._pooling = Repooling(verifier.evaluator, self._choices, self._contenders)
        self._own = self._choices.starts[:-1]
        self._sizes = np.diff(self._choices.starts)
        self._tried: set[tuple[int, bytes]] = set()

    def run(self, exact: bool) -> SearchResult:
        """Always work on the open node with the lowest bound, whichever rival class it is for."""
        roots = [_Node(c) for c in range(len(self._verifier.output)) if c != self._class]
        arrival = count()
        queue = [(-np.inf, next(arrival), root) for root in roots]
        nodes = 0
        near_tie = False
        while queue:
            _, _, node = heapq.heappop(queue)
            if node.parent is not None and nodes >= self._budget:
                return SearchResult(nodes)
            nodes += 1
            allowed = self._allowed(node)
            relaxed = self._relax(allowed, node.rival)
            picks = self._cheapest(allowed, relaxed.costs)
            bound = max(relaxed.interval_bound, relaxed.constant + relaxed.costs[picks].sum())
            if bound > self._verifier.allowance:
                continue
            if not exact:
                return SearchResult(nodes)
            steps = _DESCENT_STEPS if node.parent is None else 0
            if found := self._counterexample(picks, node.rival, steps):
                swaps = {t: int(self._rows[pick]) for t, pick in _prune(found, self._flips).items()}
                return SearchResult(nodes, swaps=swaps)
            self._split(node, allowed, relaxed)
            near_tie |= not node.children  # A single text, with a margin inside the allowance.
            for child in node.children:
                heapq.heappush(queue, (bound, next(arrival), child))
        if near_tie:
            return SearchResult(nodes)
        return SearchResult(nodes, trees={root.rival: root.preorder() for root in roots})

    def _allowed(self, node: _Node) -> Array:
        """A flag for each option."""
        allowed = np.ones(len(self._rows), bool)
        while node.parent is not None:
            allowed[node.excluded] = False
            node = node.parent
        may_stay = allowed[self._own]
        if (~may_stay).sum() >= self._cap:  # The cap is used up: all others keep their words.
            allowed[np.repeat(may_stay, self._sizes)] = False
            allowed[self._own] = may_stay
        return allowed

    def _relax(self, allowed: Array, rival: int) -> Relaxation:
        model = self._verifier
        lead = model.output[self._class] - model.output[rival]
        bias = model.output_bias[self._class] - model.output_bias[rival]
        constant, costs, interval_bound, slack = relax(
            self._choices, self._contenders, allowed, model.head, lead
        )
        return Relaxation(constant + bias, costs, interval_bound + bias, slack)

    def _cheapest(self, allowed: Array, costs: Array) -> Array:
        """The cheapest option of each position, keeping only the best swaps that the cap allows."""
        picks = cheapest_options(self._choices.starts, allowed, costs)
        swapped = picks != self._own
        if (excess := swapped.sum() - self._cap) > 0:
            optional = np.flatnonzero(swapped & allowed[self._own])
            gains = costs[self._own[optional]] - costs[picks[optional]]
            undone = optional[np.argsort(gains, kind="stable")[:excess]]
            picks[undone] = self._own[undone]
        return picks

    def _flips(self, swaps: _Picks) -> bool:
        picks = self._own.copy()
        picks[list(swaps)] = list(swaps.values())
        return bool(self._pooling.logits(picks).argmax() != self._class)

    def _counterexample(self, picks: Array, rival: int, steps: int) -> _Picks | None:
        """Try the text `picks`, and then up to `steps` more, each down the last one's gradient."""
        for _ in range(steps + 1):
            swapped = np.flatnonzero(picks != self._own)
            if (key := (rival, picks[swapped].tobytes())) in self._tried:
                break
            self._tried.add(key)
            single = np.zeros(len(self._rows), bool)
            single[picks] = True
            _, costs, margin, _ = self._relax(single, rival)
            if margin <= self._verifier.allowance and len(swapped):
                harm = costs[picks[swapped]] - costs[self._own[swapped]]
                ranked = swapped[np.argsort(harm, kind="stable")]
                swaps = {int(t): int(picks[t]) for t in ranked}
                if self._flips(swaps):
                    return swaps
            picks = self._cheapest(np.ones_like(single), costs)
        return None

    def _split(self, node: _Node, allowed: Array, relaxed: Relaxation) -> None:
        """Share the loosest position's options between two children, if any position has two."""
        is_open = np.add.reduceat(allowed, self._own, dtype=np.int64) > 1
        if not is_open.any():
            return
        position = int(np.argmax(np.where(is_open, relaxed.slack, -1)))
        own = self._own[position]
        options = own + np.flatnonzero(allowed[own : own + self._sizes[position]])
        if allowed[own] and self._cap < (self._sizes > 1).sum():
            # Swapped or not: a swap that is certain uses up some of the cap.
            first = options[1:]
            second = options[:1]
        else:
            options = options[np.argsort(relaxed.costs[options], kind="stable")]
            gaps = np.diff(relaxed.costs[options])
            cut = int(np.argmax(gaps)) + 1 if gaps.any() else len(options) // 2
            first, second = np.split(options, [cut])
        node.split = (position, self._rows[first].tolist())
        node.children = [_Node(node.rival, node, second), _Node(node.rival, node, first)]


def _prune(swaps: _Picks, flips: Callable[[_Picks], bool]) -> _Picks:
    """Fewer swaps that still flip the model, of which no single one can be undone."""
    ranked = list(swaps.items())
    too_few = 0
    enough = len(swaps)
    while enough - too_few > 1:  # The most harmful come first, so a short prefix often does it.
        middle = (too_few + enough) // 2
        if flips(dict(ranked[:middle])):
            enough = middle
        else:
            too_few = middle
    kept = dict(ranked[:enough])
    settled = False
    while not settled:
        settled = True
        for position in reversed(list(kept)):
            fewer = {t: pick for t, pick in kept.items() if t != position}
            if fewer and flips(fewer):
                kept = fewer
                settled = False
    return kept
