"""The features that a filter may learn: pieces of the skeletons of the texts to flag."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...threats.evasion.skeleton import Skeletons
from ..predictor import DIGIT

_NUMBER = re.compile(r"[0-9][0-9 -]{2,}[0-9]")
_LONGEST_NUMBER = 14
# A run of digits is a feature after so many of its own first digits, or of the symbols before it.
_FIRST_DIGITS = range(5)
_SYMBOLS_BEFORE = (2, 4)


def candidate_features(
    texts: Iterable[str], skeletons: Skeletons, lengths: Sequence[int], least_rows: int
) -> list[str]:
    """Those that at least `least_rows` of the texts have, sorted."""
    optional = [symbol for symbol, each in skeletons.content["readings"].items() if "" in each]
    breaks = str.maketrans(dict.fromkeys(optional, " "))
    by_skeleton = {skeletons.of(text).translate(breaks): text for text in texts}
    counts: Counter[str] = Counter()
    for text in by_skeleton.values():
        counts.update(set(_number_patterns(text, skeletons, breaks)))
    found = {feature for feature, rows in counts.items() if rows >= least_rows}
    for length in lengths:  # One length at a time takes less memory.
        counts = Counter()
        for skeleton in by_skeleton:
            runs = skeleton.split()
            counts.update({r[at : at + length] for r in runs for at in range(len(r) - length + 1)})
        found.update(feature for feature, rows in counts.items() if rows >= least_rows)
    return sorted(found)


def _number_patterns(text: str, skeletons: Skeletons, breaks: dict[int, str]) -> Iterator[str]:
    """Phone numbers and codes differ from text to text, and their shapes do not."""
    for number in _NUMBER.finditer(text):
        digits = skeletons.of(number[0][: 2 * _LONGEST_NUMBER])[:_LONGEST_NUMBER]
        context = text[max(number.start() - 3 * max(_SYMBOLS_BEFORE), 0) : number.start()]
        before = skeletons.of(context).translate(breaks).rpartition(" ")[2]
        for length in range(3, len(digits) + 1):
            yield from (digits[:n].ljust(length, DIGIT) for n in _FIRST_DIGITS if n < length)
            yield from (before[-n:] + DIGIT * length for n in _SYMBOLS_BEFORE)
