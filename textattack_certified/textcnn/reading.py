"""Reading tokens and their typos by an index. `proofs/vocabulary.py` is the plain definition."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from string import ascii_lowercase, digits
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..threats.model import ThreatModel
from ..threats.rules import MAX_EDITED_LENGTH
from ..threats.words import fold_case
from .proofs.vocabulary import UNKNOWN, Vocabulary
from .typo_index import WILDCARD, TypoIndex, code_points, packed

# A token's *shape* has this in the place of each letter and digit: `john's` is `xxxx'x`.
_TO_SHAPE = str.maketrans(dict.fromkeys(ascii_lowercase + digits, "x"))
# The letters from here on stand in for those of a shape, a different one in each place.
_FIRST_STAND_IN = ord("\N{HANGUL SYLLABLE GA}")
# What an edit can write besides the token's own characters.
_WRITTEN = WILDCARD + ascii_lowercase
_SHAPES_REMEMBERED = 4096


class IndexedVocabulary(Vocabulary):
    """The same rows, without the seconds and the memory that a list of all typos takes."""

    @cached_property
    def _index(self) -> tuple[TypoIndex, Array]:
        """With the row of each rank. The known words come first, and the last is for no word."""
        known = list(self._known)
        corrected = list(self._rank)
        groups = [(known, np.arange(len(known)), WILDCARD)]
        for edit in self.corrections.edits:
            patterns = list(map(replace(edit, letters=edit.letters and WILDCARD).of, corrected))
            ranks = len(known) + np.repeat(np.arange(len(corrected)), list(map(len, patterns)))
            groups.append((list(chain(*patterns)), ranks, edit.letters or WILDCARD))
        return TypoIndex(groups), np.array([*map(self._known.get, known + corrected), UNKNOWN])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def rows_of_patterns(self, characters: Array, starts: Array, letters: Array) -> list[int]:
        """`TypoIndex.ranks`, as rows."""
        index, rows = self._index
        return rows[index.ranks(characters, starts, letters)].tolist()

    def _read(self, words: Collection[str]) -> Iterator[int]:
        if not self._rank:
            return super()._read(words)
        return iter(self.rows_of_patterns(*packed(words), code_points(WILDCARD)))


class SwapReader:
    """What `Vocabulary.swap_rows` finds under one attacker, less a swap for each row.

    In ASCII, all tokens of one shape are edited and split alike. So their typos' patterns are made
    once, and then filled with each token's characters.
    """

    def __init__(
        self, vocabulary: IndexedVocabulary, threat: ThreatModel, split: Callable[[str], list[str]]
    ) -> None:
        self._vocabulary = vocabulary
        self._threat = threat
        self._split = split
        edits = threat.rules.edits if threat.rules else ()
        alphabets = {edit.letters for edit in edits}
        letters = alphabets.pop() if len(alphabets) == 1 else ""
        self._letters = code_points("".join(set(fold_case(letters))))
        self._without_typos = None
        if letters.isascii() and letters.isalnum():
            self._without_typos = threat.without_typos()
        self._edits = [replace(edit, letters=WILDCARD) for edit in edits]
        self._goes_by_shape = all(edit.kind != "keyboard" for edit in edits)
        self._template = lru_cache(_SHAPES_REMEMBERED)(self._make_template)

    def read(self, token: str) -> tuple[int, Collection[int], str | None]:
        """The token's own row, the other rows that its swaps reach, and any swap that splits."""
        vocabulary = self._vocabulary
        if self._without_typos and (rows := self._rows_of_typos(token)) is not None:
            own, others, split_swap = vocabulary.swap_rows(token, self._without_typos, self._split)
            return own, {*rows, *others} - {own}, split_swap
        return vocabulary.swap_rows(token, self._threat, self._split)

    def _rows_of_typos(self, token: str) -> list[int] | None:
        """None where they must be listed."""
        if not token.isascii() or len(token) > MAX_EDITED_LENGTH or self._threat.spares(token):
            return None
        word = fold_case(token)
        template = self._template(word.translate(_TO_SHAPE) if self._goes_by_shape else word)
        if template is None:
            return None
        places, starts = template
        characters = code_points(word + _WRITTEN)[places]
        return self._vocabulary.rows_of_patterns(characters, starts, self._letters)

    def _make_template(self, shape: str) -> tuple[Array, Array] | None:
        """Packed patterns, with each character as its place in the word and `_WRITTEN`."""
        if self._vocabulary.is_out_of_reach(shape):
            return None
        word = shape
        if self._goes_by_shape:
            word = "".join(chr(_FIRST_STAND_IN + i) if c == "x" else c for i, c in enumerate(shape))
        typos = [typo for edit in self._edits for typo in edit.of(word)]
        patterns = list(map(self._split, typos))
        if any(len(tokens) != 1 for tokens in patterns):
            return None
        characters, starts = packed([token for (token,) in patterns])
        source = code_points(word + _WRITTEN)
        place_of = np.empty(source.max() + 1, np.int16)
        place_of[source] = np.arange(len(source))
        return place_of[characters], starts
