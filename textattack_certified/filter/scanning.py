"""Finding a filter's features quickly. It equals `predictor.Scorer`, and no proof rests on it.

The features' prefixes form a trie, which is kept in a hash table. A node is its slot in the table,
and its key there is its parent with its last symbol. The root is the slot past the end.
"""

from collections.abc import Iterator
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from ..kernels.compiling import jit, kernel
from ..support.arrays import Array
from .predictor import MAX_PARTIAL_MATCHES, Features

_CODE_POINTS = 0x110000
_SYMBOL_BITS = 21
_SYMBOLS_AT_ONCE = 4096


class Matches(NamedTuple):
    """[matches] each, in the order of the text: where a feature ends, and its number."""

    positions: Array
    features: Array


class TooManyMatches(Exception):
    """The text is flagged outright."""


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


@kernel
def _slot(keys: Array, key: int) -> int:
    """Where the key is, or else the empty slot where it would go."""
    slot = ((key * 0x2545F4914F6CDD1D) >> 32) & (len(keys) - 1)
    while keys[slot] != key and keys[slot] >= 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _build(symbols: Array, lengths: Array, keys: Array, nodes: Array) -> None:
    """`nodes` [slots + 1, 2] gets each node's feature, and a bit for each child's symbol."""
    first = 0
    for feature, length in enumerate(lengths):
        node = len(keys)
        for symbol in symbols[first : first + length]:
            nodes[node, 1] |= 1 << (symbol & 31)
            key = (node << _SYMBOL_BITS) | symbol
            node = _slot(keys, key)
            keys[node] = key
        nodes[node, 0] = feature + 1
        first += length


@kernel
def _scan(
    symbols: Array,
    trie: tuple[Array, Array],
    readings: tuple[Array, Array, Array],
    partial: Array,
    is_partial: Array,
    found: Array,
    count: int,
    position: int,
) -> tuple[int, int, int]:
    """`Features.ends` for a part of a skeleton. It fills `found` [matches, 2].

    The first `count` nodes of `partial` are the matches under way, the root first. Returns the
    number found, or -1 if too many are under way, with the new `count` and `position`.
    """
    keys, nodes = trie
    starts, matched, optional = readings
    total = 0
    for symbol in symbols:
        stays = optional[symbol]
        position += not stays
        for node in partial[: count * stays]:
            is_partial[node] = True
        grown = count
        for node in partial[:count]:
            for last in matched[starts[symbol] : starts[symbol + 1]]:
                if not nodes[node, 1] & (1 << (last & 31)):
                    continue
                child = _slot(keys, (node << _SYMBOL_BITS) | last)
                if keys[child] < 0 or (stays and is_partial[child]):
                    continue
                if grown - (1 if stays else count) == MAX_PARTIAL_MATCHES:
                    return -1, count, position
                partial[grown] = child
                grown += 1
                if nodes[child, 0]:
                    found[total, 0] = position
                    found[total, 1] = nodes[child, 0] - 1
                    total += 1
        for node in partial[: count * stays]:
            is_partial[node] = False
        dropped = 0 if stays else count - 1
        for index in range(count, grown):
            partial[index - dropped] = partial[index]
        count = grown - dropped
    return total, count, position


class Scanner:
    """Finds the features of a skeleton under any reading, or those that it surely has."""

    def __init__(self, features: Features) -> None:
        self._features = features
        names = sorted(features.number)
        # In this order, each feature adds a node for each symbol past what the one before shares.
        size = 1 + sum(
            len(name) - _shared(name, before)
            for name, before in zip(names, ["", *names], strict=False)
        )
        keys = np.full(2 << size.bit_length(), -1, np.int64)
        nodes = np.zeros((len(keys) + 1, 2), np.uint32)
        lengths = np.fromiter(map(len, features.number), np.int64)
        _build(code_points("".join(features.number)), lengths, keys, nodes)
        self._trie = keys, nodes
        self._readings = {surely: self._table(surely) for surely in (False, True)}

    def _table(self, surely: bool) -> tuple[Array, Array, Array]:
        """By code point: where its `matched_by` start in a list of all, and if it is optional."""
        features = self._features
        ambiguous = features.skeletons.content["readings"]
        symbols = sorted({*features.letters, *ambiguous})
        matched = ["".join(features.matched_by(symbol, surely)) for symbol in symbols]
        codes = code_points("".join(symbols))
        counts = np.zeros(_CODE_POINTS + 1, np.int32)
        counts[codes + 1] = list(map(len, matched))
        optional = np.zeros(_CODE_POINTS, bool)
        optional[codes] = [not surely and features.is_optional(symbol) for symbol in symbols]
        return counts.cumsum(dtype=np.int32), code_points("".join(matched)), optional

    def positions(self, skeleton: str) -> Array:
        """[symbols]: the position of each, where any reading counts."""
        return np.cumsum(~self._readings[False][2][code_points(skeleton)])

    def in_parts(self, skeleton: str, surely: bool = False) -> Iterator[Matches]:
        """Each part is overwritten by the next. With `surely`, every symbol has a position."""
        root = len(self._trie[0])
        partial = np.full(2 * MAX_PARTIAL_MATCHES + 1, root, np.int64)
        is_partial = np.zeros(root + 1, bool)
        found = np.empty((min(len(skeleton), _SYMBOLS_AT_ONCE) * MAX_PARTIAL_MATCHES, 2), np.int32)
        count, position = 1, 0
        for first in range(0, len(skeleton), _SYMBOLS_AT_ONCE):
            symbols = code_points(skeleton[first : first + _SYMBOLS_AT_ONCE])
            tables = self._trie, self._readings[surely]
            total, count, position = _scan(
                symbols, *tables, partial, is_partial, found, count, position
            )
            if total < 0:
                raise TooManyMatches
            yield Matches(found[:total, 0], found[:total, 1])

    def matches(self, skeleton: str, surely: bool = False) -> Matches:
        parts = [np.stack(part) for part in self.in_parts(skeleton, surely)]
        return Matches(*np.concatenate([np.empty((2, 0), np.int32), *parts], axis=1))

    def totals(self, skeleton: str, weights: Array, width: int, surely: bool = False) -> Array:
        """[symbols + width + 1]: the weight of the stretch that ends at each position."""
        changes = np.zeros(len(skeleton) + width + 1, weights.dtype)
        counted_until = np.zeros(len(weights), np.int32)
        for part in self.in_parts(skeleton, surely):
            add_matches(*part, weights, width, counted_until, changes)
        return np.cumsum(changes, out=changes)


def _shared(first: str, second: str) -> int:
    return len(commonprefix([first, second]))


@kernel
def add_matches(
    positions: Array,
    features: Array,
    weights: Array,
    width: int,
    counted_until: Array,
    changes: Array,
) -> None:
    """The loop over `ends` in `Scorer.score`. `counted_until` has an entry for each feature."""
    for index, feature in enumerate(features):
        end = positions[index]
        changes[max(end, counted_until[feature])] += weights[feature]
        counted_until[feature] = end + width
        changes[end + width] -= weights[feature]


@jit(nogil=True)
def best_stretches(totals: Array, width: int, count: int) -> Array:
    """Where the best `count` stretches that do not overlap end, from the last. Fewer may fit."""
    best = np.zeros_like(totals)
    improves = np.zeros((count, len(totals)), np.bool_)
    for number in range(count):
        earlier = best.copy()
        for end in range(len(totals)):
            total = totals[end] + (earlier[end - width] if end >= width else 0)
            improves[number, end] = end == 0 or total > best[end - 1]
            best[end] = total if improves[number, end] else best[end - 1]
    ends = []
    end = len(totals) - 1
    for number in range(count - 1, -1, -1):
        if end >= 0:
            while not improves[number, end]:
                end -= 1
            ends.append(end)
            end -= width
    return np.array(ends)
