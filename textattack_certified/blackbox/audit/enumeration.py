"""The strings that one attacker can make of one text: all of them, or the likeliest to break it."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations, product

from ...threats.model import ThreatModel
from ...threats.words import substitute

# A word's position in the text, and what is written there in its place.
Replacement = tuple[int, str]
# Swaps at different positions, in the order of the positions.
Replacements = tuple[Replacement, ...]

# A word's typos are many and alike. Its worst few leave room for the swaps of other words.
_SHORTLIST_PER_WORD = 8
_SHORTLIST_LENGTH = 512
_BEAM_WIDTH = 64


class Variants:
    """A text's words and their candidates, which are listed only once they are needed.

    Attributes:
        first_swaps: One swap for each position that has any.
    """

    def __init__(self, text: str, threat: ThreatModel) -> None:
        self.text = text
        self._spans = threat.words.spans(text)
        self._words = [text[start:stop] for start, stop in self._spans]
        self._of_word = cache(threat.candidates)
        first = {word: threat.candidates(word, 1) for word in set(self._words)}
        self.first_swaps = [(at, new) for at, word in enumerate(self._words) for new in first[word]]

    def candidates(self, position: int) -> list[str]:
        return self._of_word(self._words[position])

    def string(self, swaps: Replacements) -> str:
        return substitute(self.text, self._spans, dict(swaps))

    def with_exactly(self, count: int) -> Iterator[Replacements]:
        """Every choice of that many swaps, once. None of them is kept in memory."""
        for positions in combinations((at for at, _ in self.first_swaps), count):
            for words in product(*map(self.candidates, positions)):
                yield tuple(zip(positions, words, strict=True))


class Shortlist:
    """The single swaps that left the least margin, the worst first, and their combinations."""

    def __init__(self, margins: Mapping[Replacement, float]) -> None:
        self._margins = margins
        self.swaps: list[Replacement] = []
        listed: Counter[int] = Counter()
        for swap in sorted(margins, key=margins.__getitem__):
            position, _ = swap
            listed[position] += 1
            if listed[position] <= _SHORTLIST_PER_WORD and len(self.swaps) < _SHORTLIST_LENGTH:
                self.swaps.append(swap)

    def extensions(self, swaps: Replacements) -> Iterator[Replacements]:
        """`swaps` and one more, the worst first."""
        taken = dict(swaps)
        return (tuple(sorted((*swaps, new))) for new in self.swaps if new[0] not in taken)

    def likeliest(self, most: int) -> Iterator[list[Replacements]]:
        """Up to `most` pairs, then triples, and so on, each as if their harms added up."""
        found: list[Replacements] = [(swap,) for swap in self.swaps]
        while True:
            extended = (longer for each in found[:_BEAM_WIDTH] for longer in self.extensions(each))
            found = heapq.nsmallest(most, dict.fromkeys(extended), key=self._total_margin)
            yield found

    def _total_margin(self, swaps: Iterable[Replacement]) -> float:
        return sum(map(self._margins.__getitem__, swaps))
