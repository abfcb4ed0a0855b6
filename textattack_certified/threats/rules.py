"""What an attacker may do that a synonym table cannot list."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from types import ModuleType
from typing import Any

from .typos import Edit

# A word's typos take space by the square of its length. A text with a longer one is not covered.
MAX_EDITED_LENGTH = 300


@dataclass(frozen=True)
class Rules:
    """Changes that apply to any word at all, and the limits that a recipe puts on every change.

    Attributes:
        name: The attacker's name in results.
        edits: The typos that it may make, one in a word.
        wordnet: The fingerprint of the WordNet whose synonyms it may write, if it uses one.
        stop_words: Spellings that it never changes. `The` is not `the`.
        min_length: It never changes a shorter word.
        max_swaps: The cap that the recipe enforces on every text that it can return.
        max_distance: Its greatest Levenshtein distance over the text. Edits can cancel, so this
            is no cap on swaps: proofs ignore it, and counterexamples obey it.
        filtered: The recipe has further constraints, such as a language model. Proofs and
            counterexamples both ignore them.
        crossover: The search copies words from one changed text to another. Of `Dr.` it copies
            `Dr` and leaves the full stop behind, so a word with such a swap is not covered.
    """

    name: str
    edits: tuple[Edit, ...] = ()
    wordnet: str | None = None
    stop_words: frozenset[str] = frozenset()
    min_length: int = 1
    max_swaps: int | None = None
    max_distance: int | None = None
    filtered: bool = False
    crossover: bool = False

    def spares(self, word: str) -> bool:
        return word in self.stop_words or len(word) < self.min_length

    def changes(self, word: str) -> Iterator[Sequence[str]]:
        """Its synonyms, and then its typos of each kind. Some, as `Dr.`, are not bare words."""
        if self.wordnet:
            yield _wordnet().synonyms(word, self.wordnet)
        for edit in self.edits if len(word) <= MAX_EDITED_LENGTH else ():
            yield edit.of(word)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"stop_words": sorted(self.stop_words)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Rules":
        edits = tuple(Edit(**edit) for edit in content["edits"])
        return replace(cls(**content), edits=edits, stop_words=frozenset(content["stop_words"]))

    def describe(self) -> dict[str, Any]:
        """For a summary. The stop words themselves are stored beside it."""
        return {
            "edits": list(dict.fromkeys(edit.kind for edit in self.edits)),
            "wordnet": self.wordnet,
            "stop_words": len(self.stop_words),
            "min_length": self.min_length,
            "max_distance": self.max_distance,
            "filtered": self.filtered,
        }


@cache
def _wordnet() -> ModuleType:
    from . import wordnet  # Other runs need not trust this.

    return wordnet
