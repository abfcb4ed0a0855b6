"""The least score that an attacker can leave a text with. `check` trusts this file.

A bound looks at one stretch of the text's skeleton, and counts the features that end there under
every reading. A disguise keeps one of the readings, brings no two positions further apart, and can
add only features. Padding too can only add. So what is left is to allow for the changed words.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from string import ascii_letters
from typing import NamedTuple

from ..threats.evasion.model import Disguise
from ..threats.model import ThreatModel
from .predictor import ALARM, Features, Scorer

# It may be a separator, so no feature surely has it. It stands for whatever a typo writes.
_UNKNOWN = "!"
_WORDS_REMEMBERED = 50_000

# What one change costs: each feature's weight, divided by this number. A gain has -1.
Loss = dict[str, int]


class Bound(NamedTuple):
    """The weight of the `kept` features, less the worst loss of each of the `cap` dearest words.

    `shared` has the part of a word's loss that the word before it has too, by the word's place in
    `losses`. An edit of any length can cut the stretch, into `pieces` that are scored apart.
    """

    kept: set[str]
    losses: list[list[Loss]]
    cap: int | None = None
    shared: Mapping[int, Loss] = {}
    pieces: int = 1

    def value(self, weights: Mapping[str, int], stretches: int) -> int:
        """A score with fewer `stretches` than there are pieces still takes the best of those."""

        def cost(loss: Loss) -> int:
            return sum(-(-weights[feature] // parts) for feature, parts in loss.items())

        worst = [max(map(cost, word)) for word in self.losses]
        shared = [cost(self.shared.get(place, {})) for place in range(len(worst))]
        lost = sum(worst) if self.cap is None else _dearest(worst, shared, self.cap)
        left = sum(weights[feature] for feature in self.kept) - lost
        return left * min(stretches, self.pieces) // self.pieces


def _dearest(costs: list[int], shared: list[int], cap: int) -> int:
    """The most that `cap` words cost together, where two neighbours pay once for what they share.

    >>> _dearest([5, 6, 0, 3], [0, 4, 0, 0], 2)
    9
    """
    # Entry k is for at most k of the words so far: without the last one, and perhaps with it.
    without = best = [0] * (min(cap, len(costs)) + 1)
    for cost, both in zip(costs, shared, strict=True):
        taking = [cost + max(apart, any_ - both) for apart, any_ in zip(without, best, strict=True)]
        without, best = best, list(map(max, best, [0, *taking]))
    return best[-1]


class _OpenWord(NamedTuple):
    """Symbols `start` to `stop` of the skeleton. `options` are skeletons, the word's own first."""

    start: int
    stop: int
    options: list[str]


class Bounds:
    """Under one attacker. One who only swaps words is taken to disguise them too."""

    def __init__(self, features: Features, width: int, threat: ThreatModel) -> None:
        self._features = features
        self._skeletons = features.skeletons
        self._width = width
        self._threat = threat
        self._edits = threat.edits if isinstance(threat, Disguise) else 0
        self._swaps = threat.word_swaps if isinstance(threat, Disguise) else threat
        self.changes_words = bool(self._edits or self._swaps)
        self.options = lru_cache(_WORDS_REMEMBERED)(self._options)
        tables = threat.characters.skeletons if isinstance(threat, Disguise) else self._skeletons
        self._has_own_tables = tables.content == self._skeletons.content

    def reason_not_covered(self, text: str) -> str | None:
        if not self._has_own_tables:
            return "the threat has other look-alikes than the filter; give the threat by its name"
        if ALARM.search(text):
            return "it is flagged for a control character, which an attacker can leave out"
        return self._swaps.reason_not_covered(text) if self._swaps else None

    def proves(self, text: str, start: int, scorer: Scorer) -> bool:
        if self.reason_not_covered(text):
            return False
        return self.of(text, start).value(scorer.weights, scorer.stretches) >= scorer.threshold

    def of(self, text: str, start: int) -> Bound:
        """From the stretch that begins at this symbol of the text's skeleton."""
        if type(start) is not int or start < 0:
            raise ValueError("a stretch starts at a whole number, 0 or more")
        skeleton = self._skeletons.of(text)
        if self._swaps:
            return self._under_swaps(text, skeleton, start)
        found = self._occurrences(skeleton, start, start + self._width)
        if self._edits:
            return self._under_edits(text, found)
        return Bound({feature for _, _, feature in found}, [])

    def _occurrences(self, skeleton: str, start: int, stop: int) -> list[tuple[int, int, str]]:
        """Each sure feature whose last symbol is in this range, with its own start and stop."""
        features = self._features
        found = []
        partial: list[str] = []
        for index in range(max(start - features.longest, 0), min(stop, len(skeleton))):
            symbols = features.matched_by(skeleton[index], surely=True)
            longer = (first + last for first in (*partial, "") for last in symbols)
            partial = [each for each in longer if each in features.prefixes]
            if index >= start:
                ending = (each for each in partial if each in features.number)
                found += [(index + 1 - len(each), index + 1, each) for each in ending]
        return found

    def _words(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Each word, with its start and its stop in the skeleton."""
        end = symbols = 0
        for start, stop in self._threat.words.spans(text):
            first = symbols + len(self._skeletons.of(text[end:start]))
            symbols = first + len(self._skeletons.of(text[start:stop]))
            yield first, symbols, text[start:stop]
            end = stop

    def _under_edits(self, text: str, found: list[tuple[int, int, str]]) -> Bound:
        """To remove a feature takes an edit in each of its occurrences that share no word.

        With more of those than there are edits, it stays. Otherwise each is charged an equal part.
        What lies between two words counts to the first, and so does an insertion there.
        """
        starts = [start for start, _, _ in self._words(text)]
        apart: dict[str, list[range]] = defaultdict(list)
        for start, stop, feature in found:
            words = range(bisect_right(starts, start), bisect_right(starts, stop - 1) + 1)
            if not apart[feature] or words[0] > apart[feature][-1][-1]:
                apart[feature].append(words)
        charges: dict[int, Loss] = defaultdict(dict)
        shared: dict[int, Loss] = defaultdict(dict)
        for feature, occurrences in apart.items():
            for words in occurrences if len(occurrences) <= self._edits else ():
                for word in words:
                    charges[word][feature] = len(occurrences)
                for word in words[1:]:
                    shared[word][feature] = len(occurrences)
        charged = sorted(charges)
        losses = [[charges[word]] for word in charged]
        by_place = {place: shared[word] for place, word in enumerate(charged)}
        return Bound(set(apart), losses, self._edits, by_place, self._edits + 1)

    def _under_swaps(self, text: str, skeleton: str, start: int) -> Bound:
        """Features that touch no open word stay, and each open word keeps its worst option's.

        An option is read with what is fixed on both sides of it. So that no feature counts twice,
        each belongs to the one word that has it in the greatest share of its options.
        """
        words, start, stop = self._open_words(text, start)
        edges = [start, *(edge for word in words for edge in (word.start, word.stop)), stop]
        fixed = [skeleton[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)]
        kept = set().union(*map(self._sure, fixed))
        by_word = [
            [self._sure(before + option + after) - kept for option in word.options]
            for word, before, after in zip(words, fixed, fixed[1:], strict=False)
        ]
        owners: dict[str, tuple[float, int]] = {}
        for number, options in enumerate(by_word):
            for feature, count in Counter(each for option in options for each in option).items():
                claim = count / len(options), number
                owners[feature] = max(owners.get(feature, claim), claim)
        losses = []
        for number, options in enumerate(by_word):
            owned = [{each for each in option if owners[each][1] == number} for option in options]
            own = owned[0]
            kept |= own
            losses.append(
                [dict.fromkeys(own - it, 1) | dict.fromkeys(it - own, -1) for it in owned]
            )
        return Bound(kept, losses, self._threat.max_swaps)

    def _sure(self, skeleton: str) -> set[str]:
        return {feature for _, _, feature in self._occurrences(skeleton, 0, len(skeleton))}

    def _open_words(self, text: str, start: int) -> tuple[list[_OpenWord], int, int]:
        """Those of a stretch that holds only whole ones, and fits their longest options."""
        words: list[_OpenWord] = []
        stop = start + self._width
        for first, last, word in self._words(text):
            if first >= stop:
                break
            if last < start or not (options := self.options(word)):
                continue
            growth = max(map(len, options)) - (last - first)
            if first < start:
                start, stop = last, stop + last - start
            elif last + growth > stop:
                return words, start, first
            else:
                stop -= growth
                words.append(_OpenWord(first, last, options))
        return words, start, stop

    def _options(self, word: str) -> list[str]:
        """The skeletons of the word and of what it may become. Empty if it cannot change.

        A typo leaves all but two neighbouring characters as they were, and adds a letter at most.
        """
        swaps = self._swaps
        if not swaps or not swaps.can_change(word):
            return []
        of = self._skeletons.of
        if not swaps.rules or not swaps.rules.edits:
            return list(dict.fromkeys(map(of, [word, *swaps.candidates(word)])))
        synonyms = replace(swaps, rules=replace(swaps.rules, edits=())).candidates(word)
        letters = set(ascii_letters).union(*(edit.letters for edit in swaps.rules.edits))
        added = max(len(of(letter)) for letter in letters)
        typos = [
            word[:at] + _UNKNOWN * (len(of(word[at : at + 2])) + added) + word[at + 2 :]
            for at in range(max(len(word) - 1, 1))
        ]
        return list(dict.fromkeys(map(of, [word, *synonyms, *typos])))
