"""What is left of a text once nothing that a disguise can change is."""

from bisect import bisect_right
from typing import Any


class Skeletons(dict[int, str]):
    """From a code point to its symbols, which is the form that `str.translate` takes.

    Most symbols are a letter that stands for all its look-alikes, in either case. A separator has
    no symbol. An ambiguous character has a symbol with several readings: Greek `ν` is `v` or `n`,
    and `$` is `s` or nothing. Two texts are disguises of each other if they share a reading.

    Attributes:
        content: What a folder stores. `symbols` lists the characters that are neither themselves
            nor separators, `bounds` has the code points at which letters and separators take
            turns, and `readings` has those of each ambiguous symbol.
    """

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__(str.maketrans(content["symbols"]))
        self.content = content
        self._readings = {symbol: frozenset(each) for symbol, each in content["readings"].items()}

    def __missing__(self, code: int) -> str:
        is_letter = bisect_right(self.content["bounds"], code) % 2
        return self.setdefault(code, chr(code) if is_letter else "")

    def of(self, text: str) -> str:
        return text.translate(self)

    def readings(self, symbol: str) -> frozenset[str]:
        """The letters that a symbol may be, with "" if it may be a separator."""
        return self._readings.get(symbol) or frozenset(symbol)
