"""How a text splits into words and how a swap is cased, in agreement with TextAttack."""

import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache

Span = tuple[int, int]

# TextAttack counts three look-alikes of letters as letters, though Unicode does not.
_LOOK_ALIKES = "\u02d7`\u00d7"
# These may stand inside a word, but not at its ends.
_JOINERS = r"'\-*@"
_CHINESE = re.compile("[\u4e00-\u9fff]")

# Greek loses its accents in capitals. This finds them in a word that is folded and decomposed.
_GREEK_ACCENTS = re.compile("(?<=[\u03b1-\u03c9])[\u0300-\u036f]+")

# How models read a word whatever its case, and how tables store their keys.
fold_case = str.lower


def caseless(word: str) -> str:
    """What all casings of a word have in common, in any language. Tables match words by it.

    Lower case is not enough: `STRASSE` stands for `straße`, and `ILIK` for the Turkish `ılık`.
    Words that share their capitals, as `Maße` and `Masse` do, get each other's synonyms too.

    >>> caseless("İYİ") == caseless("iyi"), caseless("ΚΑΛΟΣ") == caseless("καλός")
    (True, True)
    """
    if word.isascii():
        return word.lower()
    folded = unicodedata.normalize("NFD", word).casefold()
    return _GREEK_ACCENTS.sub("", folded).replace("\u0131", "i").replace("i\u0307", "i")


def _is_mark(character: str) -> bool:
    """A combining mark, or a zero-width joiner or non-joiner."""
    return unicodedata.category(character)[0] == "M" or character in "\u200c\u200d"


@cache
def _combining_marks() -> str:
    return "".join(filter(_is_mark, map(chr, range(sys.maxunicode + 1))))


class Splitter:
    """TextAttack's `words_from_text`, for texts without Chinese characters.

    `marks` keeps combining marks inside words. TextAttack splits at them, which leaves no whole
    word in scripts such as Devanagari. `punctuation` lists marks to return as tokens too.
    """

    def __init__(self, marks: bool = False, punctuation: str = "") -> None:
        self.marks = marks
        extra = _LOOK_ALIKES + (_combining_marks() if marks else "")
        first = rf"(?:[^\W_]|[{extra}])"
        word = rf"{first}[\w{extra}{_JOINERS}]*(?<![_{_JOINERS}])"
        self._word = re.compile(word)
        self._token = re.compile(word + (f"|[{re.escape(punctuation)}]" if punctuation else ""))

    @property
    def pattern(self) -> str:
        """The regular expression whose matches are the tokens."""
        return self._token.pattern

    def split(self, text: str) -> list[str]:
        return self._token.findall(text)

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        return self._token.finditer(text)

    def spans(self, text: str) -> list[Span]:
        return [match.span() for match in self.matches(text)]

    def is_word(self, text: str) -> bool:
        return self._word.fullmatch(text) is not None


@cache
def splitter(marks: bool = False, punctuation: str = "") -> Splitter:
    return Splitter(marks, punctuation)


def has_chinese(text: str) -> bool:
    """Whether TextAttack would hand the text to a Chinese segmenter."""
    return not text.isascii() and _CHINESE.search(text) is not None


def has_marks(word: str) -> bool:
    return not word.isascii() and any(map(_is_mark, set(word)))


def _is_in_capitals(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def _is_capitalised(word: str) -> bool:
    return word[0].isupper() and word[1:].islower()


def recase(synonym: str, word: str) -> str:
    """`synonym` as `WordSwapEmbedding` writes it in the place of `word`."""
    if word.islower():
        return synonym.lower()
    if _is_in_capitals(word):
        return synonym.upper()
    if _is_capitalised(word):
        return synonym.capitalize()
    return synonym


def recase_turkish(synonym: str, word: str) -> str:
    """The same in Turkish and Azerbaijani, where `İ` is the capital of `i`, and `I` of `ı`."""
    lower = synonym.replace("İ", "i").replace("I", "ı").lower()
    if word.islower():
        return lower
    if _is_in_capitals(word):
        return lower.replace("i", "İ").upper()
    if _is_capitalised(word):
        return lower[0].replace("i", "İ").upper() + lower[1:]
    return synonym


def substitute(text: str, spans: list[Span], swaps: Mapping[int, str]) -> str:
    """`text` with the token at each position of `swaps` replaced."""
    parts = []
    end = 0
    for position in sorted(swaps):
        start, stop = spans[position]
        parts += [text[end:start], swaps[position]]
        end = stop
    return "".join(parts) + text[end:]
