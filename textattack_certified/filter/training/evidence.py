"""A training text's score as a sum of weights, which is its own gradient.

A harmless text has the score that the filter gives it. A text to flag has the lower bound under the
threat. Both are a maximum or a minimum of sums, and the weights decide which sum that is.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array
from ..bounds import Bound, Bounds
from ..predictor import Features
from ..scanning import Matches, Scanner, TooManyMatches, add_matches, best_stretches

# Under word changes a stretch starts at one of so many places in its width, to bound fewer.
_STARTS = 4


class Sum(NamedTuple):
    """Each of these features' weights, times its coefficient. A feature may be listed twice."""

    features: Array
    coefficients: Array

    def value(self, weights: Array) -> float:
        return float(weights[self.features] @ self.coefficients)


class _WorstCase:
    """A `Bound` in arrays. It equals `Bound.value` but for rounding, with nothing `shared`."""

    def __init__(self, bound: Bound, number: Mapping[str, int]) -> None:
        losses = [loss for word in bound.losses for loss in word]
        names = sorted(bound.kept.union(*losses))
        column = {name: index for index, name in enumerate(names)}
        self._features = np.array([number[name] for name in names], np.int32)
        self._kept = np.array([name in bound.kept for name in names], float)
        entries = [sorted(loss.items()) for loss in losses]
        self._shares = np.array([1 / parts for loss in entries for _, parts in loss])
        self._columns = np.array([column[name] for loss in entries for name, _ in loss], np.int32)
        self._loss_of = np.repeat(np.arange(len(losses)), list(map(len, losses)))
        sizes = list(map(len, bound.losses))
        self._word_of = np.repeat(np.arange(len(sizes)), sizes)
        self._lasts = np.cumsum(sizes, dtype=int) - 1
        self._cap = bound.cap

    def at(self, weights: Array) -> Sum:
        own = weights[self._features]
        costs = np.bincount(self._loss_of, own[self._columns] * self._shares, len(self._word_of))
        worst = np.lexsort((costs, self._word_of))[self._lasts]
        is_taken = np.zeros(len(costs))
        is_taken[worst[np.argsort(-costs[worst], kind="stable")[: self._cap]]] = 1
        lost = np.bincount(self._columns, self._shares * is_taken[self._loss_of], len(own))
        return Sum(self._features, self._kept - lost)


class Evidence:
    """The features of each training text, found once."""

    def __init__(
        self,
        texts: Sequence[str],
        is_flagged: Array,
        features: Features,
        bounds: Bounds,
        width: int,
        stretches: int,
    ) -> None:
        self._texts = texts
        self._is_flagged = is_flagged
        self._number = features.number
        self._bounds = bounds
        self._width = width
        self._stretches = stretches
        self._worst_case = cache(self._worst_case_from)
        self._counted_until = np.zeros(len(features.number), np.int32)
        self.scanner = scanner = Scanner(features)
        self._matches = []
        for text, surely in zip(texts, is_flagged.tolist(), strict=True):
            try:
                self._matches.append(scanner.matches(features.skeletons.of(text), surely))
            except TooManyMatches:
                self._matches.append(scanner.matches(features.skeletons.of(text), surely=True))
        self.distinct = [np.unique(each.features) for each in self._matches]

    def _worst_case_from(self, row: int, start: int) -> _WorstCase:
        return _WorstCase(self._bounds.of(self._texts[row], start), self._number)

    def score(self, row: int, weights: Array) -> Sum:
        matches = self._matches[row]
        is_flagged = self._is_flagged[row]
        stretches = 1 if is_flagged else self._stretches
        # Several stretches can each count a feature that a short text has twice.
        is_short = not len(matches.positions) or (
            matches.positions[-1] < self._width
            and (stretches == 1 or len(matches.features) == len(self.distinct[row]))
        )
        ends = [] if is_short else self._best(row, weights, stretches)
        if is_flagged and self._bounds.changes_words:
            step = max(self._width // _STARTS, 1)
            start = 0 if is_short else max(round((ends[0] - self._width) / step), 0) * step
            return self._worst_case(row, start).at(weights)
        found = self.distinct[row]
        if not is_short:
            found = np.concatenate([self._ending_in(matches, end) for end in ends])
        return Sum(found, np.ones(len(found)))

    def _best(self, row: int, weights: Array, count: int) -> list[int]:
        matches = self._matches[row]
        changes = np.zeros(matches.positions[-1] + self._width + 1)
        add_matches(*matches, weights, self._width, self._counted_until, changes)
        self._counted_until[self.distinct[row]] = 0
        return best_stretches(changes.cumsum(), self._width, count).tolist()

    def _ending_in(self, matches: Matches, end: int) -> Array:
        edges = np.array([end - self._width, end], np.int32)  # Another type would copy the list.
        first, last = matches.positions.searchsorted(edges, "right")
        return np.unique(matches.features[first:last])
