"""Type I: each word is replaced by a uniform draw from its perturbation set (SAFER)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from ..support.arrays import Array
from ..support.errors import excerpt
from ..synonyms.graph import components, nearest_words, neighbours, table_words
from ..threats.model import ThreatModel
from ..threats.table import SynonymTable
from ..threats.words import Splitter, fold_case

DEFAULT_SET_SIZE = 100
# This is added to q, so that rounding never makes it too small.
_ROUNDING = 1e-9
_SUGGESTED_CAPS = (10, 5, 2, 1)


class Sets(ABC):
    """The set P of each word. It is part of the model, whatever a text is certified against."""

    @abstractmethod
    def of(self, word: str) -> tuple[str, ...]:
        """The words that are drawn in the place of `word`. A word without a set stays as it is.

        Sets are in lower case, or the draws for a word and for its swap could differ in case alone.
        """

    def overlap(self, word: str, swaps: Iterable[str]) -> float:
        """q_x: how much the distribution of a word's draws overlaps with a swap's, at the least.

        The intersection is divided by the size of the larger set. SAFER divides by the word's own,
        which is sound only because it assumes that all sets have one size.
        """
        own = self.of(word)
        least = 1.0
        for other in map(self.of, swaps):
            if other is not own:
                shared = len(set(own) & set(other))
                least = min(least, shared / max(len(own), len(other)))
                if not least:
                    break
        return least


class PerturbationSets(Sets):
    """The sets of the words of a table.

    Word i draws from the words `members[starts[s]:starts[s + 1]]`, where s is `set_of[i]`.
    """

    def __init__(self, words: Sequence[str], set_of: Array, starts: Array, members: Array) -> None:
        self.words = list(words)
        self.arrays = {"set_of": set_of, "starts": starts, "members": members}
        self._set_numbers = dict(zip(self.words, set_of.tolist(), strict=True))
        self._cached_sets: dict[int, tuple[str, ...]] = {}

    @classmethod
    def build(cls, table: SynonymTable, size: int = DEFAULT_SET_SIZE) -> "PerturbationSets":
        """A word's whole component, or in a larger one its `size` nearest words."""
        graph = neighbours(table)
        words = sorted(table_words(table))
        sets: dict[str, tuple[str, ...]] = {word: (word,) for word in words}
        for component in map(tuple, components(graph)):
            for word in component:
                if len(component) <= size:
                    sets[word] = component
                else:
                    sets[word] = tuple(nearest_words(graph, word, size))

        distinct_sets = list(dict.fromkeys(sets.values()))
        set_numbers = {members: number for number, members in enumerate(distinct_sets)}
        word_numbers = {word: number for number, word in enumerate(words)}
        set_of = np.array([set_numbers[sets[word]] for word in words], np.int32)
        starts = np.cumsum([0, *map(len, distinct_sets)], dtype=np.int64)
        members = [word_numbers[word] for word in chain.from_iterable(distinct_sets)]
        return cls(words, set_of, starts, np.array(members, np.int32))

    def of(self, word: str) -> tuple[str, ...]:
        number = self._set_numbers.get(fold_case(word))
        if number is None:
            return (word,)
        if number not in self._cached_sets:
            start, stop = self.arrays["starts"][number : number + 2]
            members = self.arrays["members"][start:stop]
            self._cached_sets[number] = tuple(self.words[member] for member in members)
        return self._cached_sets[number]


class Substitution:
    """The noise of one model: it keeps the first `max_words` words of a text, and replaces each.

    Swaps do not change the number of words, so they cannot move that cut.
    """

    def __init__(self, sets: Sets, words: Splitter, max_words: int | None) -> None:
        self.sets = sets
        self.max_words = max_words
        self._words = words

    def draw(self, text: str, count: int, rng: np.random.Generator) -> list[str]:
        """`count` independent noisy copies of the text. What lies between its words is kept."""
        spans = self._words.spans(text)
        kept = spans[: self.max_words]
        choices = []  # For each position, the characters before the word, and the word's set.
        end = 0
        for start, stop in kept:
            choices.append((text[end:start], self.sets.of(text[start:stop])))
            end = stop
        tail = text[end:] if len(kept) == len(spans) else ""

        sizes = [len(words) for _, words in choices]
        picks = (rng.random((count, len(kept))) * sizes).astype(int)
        copies = []
        for row in picks.tolist():
            parts = [gap + words[pick] for (gap, words), pick in zip(choices, row, strict=True)]
            copies.append("".join(parts) + tail)
        return copies

    def overlaps(self, text: str, threat: ThreatModel) -> list[float]:
        """Each position's overlap, the smallest first."""
        words = self._words.split(text)[: self.max_words]
        by_word = {word: self._overlap(word, threat.candidates(word)) for word in set(words)}
        return sorted(by_word[word] for word in words)

    def _overlap(self, word: str, swaps: Sequence[str]) -> float:
        """The full stop that the swap `Dr.` brings is in all of its draws, and in no other's."""
        if not all(map(self._words.is_word, swaps)):
            return 0.0
        return self.sets.overlap(word, swaps)

    def reason_without_overlap(self, text: str, threat: ThreatModel) -> str | None:
        """Names a swap that the noise does nothing to hide, as with nearly every typo."""
        for word in dict.fromkeys(self._words.split(text)[: self.max_words]):
            for swap in threat.candidates(word):
                if not self._overlap(word, [swap]):
                    return f"the noise does not hide the swap {excerpt(word)} -> {excerpt(swap)}"
        return None


def shift(overlaps: Sequence[float], max_swaps: int | None) -> float:
    """q: the most that any allowed swaps can change the probability of a class.

    `overlaps` has one value for each position, the smallest first.
    """
    shared = math.prod(overlaps[:max_swaps])
    if shared == 1:
        return 0.0
    return min(1.0, 1 - shared + _ROUNDING)


def describe_ceiling(
    noise: Substitution, texts: Iterable[str], threat: ThreatModel, reach: float
) -> str:
    """A sentence on how many texts even unanimous votes could certify. It needs no model.

    `reach` is the highest threshold that unanimous votes can pass.
    """
    own_cap = threat.max_swaps
    lower_caps = [cap for cap in _SUGGESTED_CAPS if own_cap is None or cap < own_cap]
    certifiable = dict.fromkeys([own_cap, *lower_caps], 0)
    total = 0
    covered = 0
    for text in texts:
        total += 1
        if threat.reason_not_covered(text) is None:
            covered += 1
            overlaps = noise.overlaps(text, threat)
            for cap in certifiable:
                certifiable[cap] += 0.5 + shift(overlaps, cap) < reach
    shares = {cap: count / max(total, 1) for cap, count in certifiable.items()}

    ceiling = shares[own_cap]
    source = f"the table '{threat.name}'" if threat.is_table else threat.name
    message = (
        f"Under {source}, random substitution can certify at most "
        f"{ceiling:.1%} of these {total:,} texts."
    )
    # The remedies lower q. They do nothing for a text that the threat model does not cover.
    if certifiable[own_cap] >= 0.99 * covered:
        return message
    if threat.typo_rules:
        return f"{message} Its noise hides no typos. Train a TextCNN with --threat {threat.name}."
    better_caps = [cap for cap in lower_caps if shares[cap] > ceiling]
    remedies = [f"--max-swaps {cap} ({shares[cap]:.1%})" for cap in better_caps]
    remedies.append("a table with small components (`synonyms SYN --mutual-top 3 --export FILE`)")
    return f"{message} To raise that, use {', '.join(remedies)}, or unit-gaussian."
