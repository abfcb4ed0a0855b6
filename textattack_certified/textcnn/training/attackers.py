"""Texts as training sees them: a copy for each attacker, with that attacker's swaps."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...kernels.batch import Slots
from ...support.arrays import Array
from ...threats.model import ThreatModel
from ..lexicon import Lexicon
from ..reading import IndexedVocabulary


class Attackers(dict[str, int]):
    """Numbers tokens so that equal numbers have equal slots under every attacker.

    With one attacker the number is the slot itself. Number 0 is the unknown word, with no swaps.
    """

    def __init__(
        self, vocabulary: IndexedVocabulary, attackers: Sequence[ThreatModel], punctuation: str
    ) -> None:
        super().__init__()
        first = Lexicon(vocabulary, attackers[0], punctuation)
        self._lexicons = [first, *map(first.sharing_slots, attackers[1:])]
        self._numbers = {(0,) * len(attackers): 0}
        self._slot_of = np.zeros((0, len(attackers)), np.int32)
        self.count = len(attackers)

    def __missing__(self, token: str) -> int:
        slots = tuple(lexicon[token] for lexicon in self._lexicons)
        number = self[token] = self._numbers.setdefault(slots, len(self._numbers))
        return number

    def encode(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, tokens), np.int32, len(tokens))

    def slots(self) -> Slots:
        """The slots of all that has been encoded."""
        return self._lexicons[0].slots()

    def own_rows(self) -> Array:
        """The embedding row of each number's own word."""
        return self.slots().own[self._slots_by_number()[:, 0]]

    def copies(self, texts: Iterable[Array]) -> list[Array]:
        """Each text's slots under the first attacker, then under the second, and so on."""
        slot_of = self._slots_by_number()
        return [slot_of[text, attacker] for text in texts for attacker in range(self.count)]

    def _slots_by_number(self) -> Array:
        if len(self._slot_of) < len(self._numbers):
            self._slot_of = np.array(list(self._numbers), np.int32)
        return self._slot_of


def strongest(attackers: Sequence[ThreatModel], tokens: Sequence[str]) -> list[ThreatModel]:
    """Leave out an attacker if another can make all its swaps of these tokens."""
    kept = list(attackers)
    for attacker in attackers:
        rivals = (other for other in kept if other is not attacker)
        if any(_includes(other, attacker, tokens) for other in rivals):
            kept.remove(attacker)
    return kept


def _includes(wider: ThreatModel, narrower: ThreatModel, tokens: Sequence[str]) -> bool:
    has_swaps = any(narrower.candidates(each, 1) for each in tokens)
    included = (set(narrower.candidates(each)) <= set(wider.candidates(each)) for each in tokens)
    return has_swaps and all(included)
