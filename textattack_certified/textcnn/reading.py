"""Reading tokens and their typos by an index. `proofs/vocabulary.py` is the plain definition."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..threats.model import ThreatModel
from ..threats.table import SynonymTable
from ..threats.words import fold_case
from .proofs.vocabulary import UNKNOWN, Vocabulary
from .typo_index import WILDCARD, TypoIndex

# It stands for any letter until a typo has been split and folded. No token in ASCII has it.
_ANY_LETTER = "\N{FEMININE ORDINAL INDICATOR}"


class IndexedVocabulary(Vocabulary):
    """The same rows, without the seconds and the memory that a list of all typos takes."""

    @cached_property
    def _index(self) -> tuple[TypoIndex, Array]:
        """With the row of each rank. The known words come first, and the last is for no word."""
        known = list(self._known)
        corrected = list(self._rank)
        groups = [(known, list(range(len(known))), WILDCARD)]
        for edit in self.corrections.edits:
            of = replace(edit, letters=edit.letters and WILDCARD).of
            patterns = list(map(of, corrected))
            ranks = [rank for rank, own in enumerate(patterns, len(known)) for _ in own]
            flat = [pattern for own in patterns for pattern in own]
            groups.append((flat, ranks, edit.letters or WILDCARD))
        return TypoIndex(groups), np.array([*map(self._known.get, known + corrected), UNKNOWN])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def rows_of_patterns(self, patterns: Collection[str], letters: str) -> list[int]:
        """The row of each string that the patterns stand for: see `typo_index.py`."""
        index, rows = self._index
        return rows[index.ranks(patterns, letters)].tolist()

    def _read(self, words: Collection[str]) -> Iterator[int]:
        if not self._rank:
            return super()._read(words)
        return iter(self.rows_of_patterns(words, WILDCARD))


class SwapReader:
    """What `Vocabulary.swap_rows` finds under one attacker, less a swap for each row."""

    def __init__(
        self, vocabulary: IndexedVocabulary, threat: ThreatModel, split: Callable[[str], list[str]]
    ) -> None:
        self._vocabulary = vocabulary
        self._threat = threat
        self._split = split
        rules = threat.rules
        alphabets = {edit.letters for edit in rules.edits} if rules else set()
        letters = alphabets.pop() if len(alphabets) == 1 else ""
        # Only then does every letter split and fold as `_ANY_LETTER` does.
        self._uses_patterns = letters.isascii() and letters.isalnum()
        if rules and self._uses_patterns:
            self._letters = "".join(set(fold_case(letters)))
            self._synonyms = replace(threat, rules=replace(rules, edits=()))
            edits = tuple(replace(edit, letters=_ANY_LETTER) for edit in rules.edits)
            typos = replace(rules, edits=edits, wordnet=None)
            self._typos = replace(threat, table=SynonymTable(threat.name, {}), rules=typos)

    def read(self, token: str) -> tuple[int, Collection[int], str | None]:
        """The token's own row, the other rows that its swaps reach, and any swap that splits."""
        vocabulary = self._vocabulary
        if self._uses_patterns and token.isascii() and not vocabulary.is_out_of_reach(token):
            typos = self._typos.candidates(token)
            tokens = typos if token.isalnum() else self._split(" ".join(typos))
            own, others, split_swap = vocabulary.swap_rows(token, self._synonyms, self._split)
            if len(tokens) == len(typos) and not split_swap:
                patterns = fold_case(" ".join(tokens)).replace(_ANY_LETTER, WILDCARD).split()
                rows = set(vocabulary.rows_of_patterns(patterns, self._letters))
                return own, rows.union(others) - {own}, None
        return vocabulary.swap_rows(token, self._threat, self._split)
