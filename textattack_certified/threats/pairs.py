"""The words that an attacker may change in a pair of texts."""

import re
from collections.abc import Iterator
from functools import cache

from ..support.pairs import BOTH, FIRST, SEPARATOR
from .words import Splitter, splitter


class PairSplitter(Splitter):
    """Finds the words of one text of a pair. The other is a gap, which no swap changes."""

    def __init__(self, marks: bool, change: str) -> None:
        super().__init__(marks)
        self._change = change

    def split(self, text: str) -> list[str]:
        return [match[0] for match in self.matches(text)]

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        if (middle := text.find(SEPARATOR)) < 0:
            return self._token.finditer(text)
        start, stop = (0, middle) if self._change == FIRST else (middle, len(text))
        return self._token.finditer(text, start, stop)


@cache
def pair_splitter(marks: bool, change: str) -> Splitter:
    return splitter(marks) if change == BOTH else PairSplitter(marks, change)
