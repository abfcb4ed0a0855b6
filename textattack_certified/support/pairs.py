"""A pair of texts, such as a premise and its hypothesis.

Searches and proofs work on strings, so inside the package a pair is its two texts with `SEPARATOR`
between them. Records hold a list of the two, and only a model that was asked for pairs splits one.
"""

from typing import Any

# It holds no word, and reads as two bars. The joiner keeps it apart from bars that people type.
SEPARATOR = " \u2016\u2060 "
# What `--change` takes.
FIRST, SECOND, BOTH = CHANGES = "first", "second", "both"


class Pair(str):
    """The string of a pair in data or in a record. A plain `str` there is a single text."""

    @classmethod
    def of(cls, first: str, second: str) -> "Pair":
        return cls(first + SEPARATOR + second)


def texts_of(pair: str) -> tuple[str, str]:
    """A lone text, such as one that a model is probed with, is paired with itself."""
    first, separator, second = pair.partition(SEPARATOR)
    return first, second if separator else first


def as_list(pair: str) -> Any:
    return list(texts_of(pair))


def from_list(texts: Any) -> Pair:
    if not isinstance(texts, list) or texts != as_list(pair := Pair.of(*texts)):
        raise TypeError("a pair is a list of two texts")
    return pair
