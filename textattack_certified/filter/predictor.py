"""Serves the filter.json beside this file. It needs Python's standard library alone.

    import predictor
    predictor.predict(["Claim your free prize now", "See you at lunch"])

This file is the definition of a filter, so the model's certificates hold for these answers. Pass
texts as they are. A certificate says nothing about what cleaning or cutting a text would do.
"""

import json
import math
import re
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from ..threats.evasion.skeleton import Skeletons

MAX_CHARACTERS = 16_000_000
# Backspaces and overrides change what a reader sees, and these variation selectors can only be the
# bytes of a hidden message. A text that has one is flagged outright.
ALARM = re.compile("[\b\x7f\u202d\u202e\U000e01b2-\U000e01ef]")
# So is a text that keeps more matches than this going at once, as a sentence in tag characters can.
MAX_PARTIAL_MATCHES = 1000
# In a feature, this stands for a digit or for any letter that passes for one.
DIGIT = "#"
# Weights are whole numbers, so that no sum is rounded. This much is one logit.
LOGIT = 1000


class Features:
    """Strings of a skeleton's symbols, and the ways in which a text can hold them."""

    def __init__(self, features: Iterable[str], skeletons: Skeletons) -> None:
        self.names = list(features)
        self.number = {feature: number for number, feature in enumerate(self.names)}
        self.longest = max(map(len, self.names), default=0)
        self.skeletons = skeletons
        self._digits = frozenset().union(*map(skeletons.readings, skeletons.of("0123456789")))
        self._read_as: dict[str, list[str]] = {}
        for symbol in sorted(set("".join(self.number))):
            for letter in self._readings(symbol) - {""}:
                self._read_as.setdefault(letter, []).append(symbol)
        self._known: dict[tuple[str, bool], list[str]] = {}

    @cached_property
    def prefixes(self) -> set[str]:
        return {feature[:n] for feature in self.number for n in range(1, len(feature) + 1)}

    @property
    def letters(self) -> list[str]:
        """Each letter that some feature's symbol can be."""
        return list(self._read_as)

    def _readings(self, symbol: str) -> frozenset[str]:
        return self._digits if symbol == DIGIT else self.skeletons.readings(symbol)

    def matched_by(self, symbol: str, surely: bool = False) -> list[str]:
        """The features' symbols that a text's is under some reading, or `surely` under all."""
        if (symbol, surely) not in self._known:
            readings = self._readings(symbol)
            found = {each for letter in readings for each in self._read_as.get(letter, ())}
            if surely:
                found = {each for each in found if readings <= self._readings(each) - {""}}
            self._known[symbol, surely] = sorted(found)
        return self._known[symbol, surely]

    def is_optional(self, symbol: str) -> bool:
        return "" in self.skeletons.readings(symbol)

    def ends(self, skeleton: str) -> list[tuple[int, str]] | None:
        """Each feature that occurs under some reading, with the position at which it ends.

        A symbol that may be a separator takes up no position, so that adding some cannot pull a
        stretch apart. None if there are too many partial matches.
        """
        found = []
        partial: set[str] = set()
        position = 0
        for symbol in skeleton:
            symbols = self.matched_by(symbol)
            longer = {start + last for start in (*partial, "") for last in symbols} & self.prefixes
            if self.is_optional(symbol):
                longer -= partial
                partial |= longer
            else:
                partial = longer
                position += 1
            if len(partial) > MAX_PARTIAL_MATCHES:
                return None
            found += [(position, feature) for feature in longer if feature in self.number]
        return found


class Scorer:
    """A text is flagged if its score reaches `threshold`.

    A stretch is `width` positions of the skeleton, and weighs as much as the different features
    that end in it. The score is the weight of the best `stretches` that do not overlap. No weight
    is negative, so more text or more readings can only raise it.
    """

    def __init__(self, stored: dict[str, Any], skeletons: Skeletons) -> None:
        self.weights: dict[str, int] = stored["weights"]
        self.width: int = stored["width"]
        self.stretches: int = stored["stretches"]
        self.threshold: int = stored["threshold"]
        numbers = [*self.weights.values(), self.threshold, self.width - 1, self.stretches - 1]
        if not all(type(number) is int and 0 <= number < 2**31 for number in numbers):
            raise ValueError("a weight or a setting is negative, or is not a whole number")
        self.features = Features(self.weights, skeletons)

    def score(self, text: str) -> float:
        """A whole number, or infinity for a text that is flagged outright."""
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"A text may have {MAX_CHARACTERS:,} characters. Reject this one.")
        ends = None if ALARM.search(text) else self.features.ends(self.features.skeletons.of(text))
        if not ends:
            return math.inf if ends is None else 0
        # How the weight changes from the stretch that ends at one position to the next.
        changes = [0] * (ends[-1][0] + self.width + 1)
        counted_until: dict[str, int] = {}
        for end, feature in ends:
            changes[max(end, counted_until.get(feature, 0))] += self.weights[feature]
            counted_until[feature] = end + self.width
            changes[end + self.width] -= self.weights[feature]
        totals = list(accumulate(changes))
        best = [0] * len(totals)
        for _ in range(self.stretches):
            earlier = [0] * self.width + best
            best = list(accumulate(map(sum, zip(totals, earlier, strict=False)), max))
        return best[-1]

    def is_flagged(self, text: str) -> bool:
        return self.score(text) >= self.threshold

    def probability(self, score: float) -> float:
        """Of the flagged class. It passes one half at the threshold, and is not calibrated."""
        return (1 + math.tanh((score - self.threshold + 0.5) / (2 * LOGIT))) / 2


@cache
def load() -> tuple[Scorer, list[Any]]:
    """The filter, with its harmless and its flagged label. A server may call this as it starts."""
    stored = json.loads(Path(__file__).with_name("filter.json").read_bytes())
    return Scorer(stored, Skeletons(stored["skeletons"])), stored["labels"]


def predict(texts: Iterable[str]) -> list[Any]:
    """The label of each text. One that is too long raises `ValueError`, and is never passed."""
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, such as [text].")
    scorer, labels = load()
    return [labels[scorer.is_flagged(text)] for text in texts]
