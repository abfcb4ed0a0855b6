"""Which columns of a synonym table, or fields of its records, hold the words and the synonyms."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

# The best name for the words first: in `source,word,synonyms`, the source is a dictionary.
_WORD_NAMES = (
    re.compile(r"(head|source|original|base|input)? ?words?( ?[1a])?"),
    re.compile(r"terms?|lemmas?"),
    re.compile(r"keys?|source"),
)
_LOOSE_WORD_NAME = re.compile(r"original|token|entry|base|from|input|src|phrase|target( word)?")
_SYNONYM_NAME = re.compile(
    r"((more|other|extra|list of) )?(synonym|substitut|replacement|neighbo)[a-z]*"
    r"( list| words?)?( ?\d+| [a-z]| \(.*\))?"
)
_SYNONYM_LIKE = re.compile(
    r"(similar|related|alternative|alternate|candidate|paraphrase|equivalent|variant|swap|syn)"
    r"s?( words?)?( ?\d+)?"
)
_LOOSE_SYNONYM_NAME = re.compile(
    rf"{_SYNONYM_LIKE.pattern}|(target|tgt|to|value)s?( words?)?( ?\d+)?|word ?[2b]"
)
_PLAIN_SYNONYM_NAME = re.compile(r"synonym(?!ous).*|.*[a-z]s|.* ?\d+")
_PLURAL_OF_SYNONYM = re.compile(r"synonym(s|es?| ?\d+)")
_INDEX_NAME = re.compile(r"|#|(\w+ )?(id|idx|index|no|nr|num|number)|row|key|unnamed 0")
_OTHER_NAME = re.compile(
    r"pos|tag|score|weight|similarity|distance|count|rank|notes?|comments?|source"
)


class Header(NamedTuple):
    """The positions of the words' name and of the synonyms' names.

    `is_ambiguous`: the row could as well be a word and its synonyms.
    """

    word: int
    synonyms: tuple[int, ...]
    is_ambiguous: bool = False


def field_name(name: str) -> str:
    """`Synonym_1`, `synonym.1` and `Synonym(s)` as `synonym 1` and `synonyms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:*-]+", " ", name.replace("(s)", "s"))
    return " ".join(spaced.lower().split())


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(field_name(name)) is not None


@lru_cache(maxsize=64)
def parse_header(cells: tuple[str, ...]) -> Header | None:
    """What these cells name, if they are or may be a header.

    Many names are ordinary words too: `entry,candidate` and `vital,key,substitute` are ambiguous.
    """
    names = [field_name(cell) for cell in cells]
    words = [column for pattern in _WORD_NAMES for column in _matching(pattern, names)]
    synonyms = _matching(_SYNONYM_NAME, names)
    words += _matching(_LOOSE_WORD_NAME, names)
    loose = [column for column in _matching(_LOOSE_SYNONYM_NAME, names) if column not in words[:1]]
    synonyms = sorted({*synonyms, *_matching(_SYNONYM_LIKE, names)}) if synonyms else loose
    known = {*words, *synonyms, *_matching(_INDEX_NAME, names), *_matching(_OTHER_NAME, names)}
    unknown = [column for column in range(len(names)) if column not in known]
    is_plain = any(_PLAIN_SYNONYM_NAME.fullmatch(names[column]) for column in synonyms)
    others = unknown or [column for column in range(len(names)) if column not in synonyms]
    if not words and len(others) == 1 and _matching(_PLURAL_OF_SYNONYM, names):
        return Header(others[0], tuple(synonyms))  # Such as `mot;synonymes` or `,synonyms`.
    if not words or not synonyms or (names[0].isdecimal() and not is_plain):
        return None

    # A name of several words, such as `checked by`, is unlikely to be a word of the table.
    has_word = any(" " not in names[column] for column in unknown)
    is_pair = _LOOSE_WORD_NAME.fullmatch(names[0]) and _matching(_SYNONYM_LIKE, names)
    return Header(words[0], tuple(synonyms), not is_plain and bool(has_word or is_pair))


def _matching(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    return [column for column, name in enumerate(names) if pattern.fullmatch(name)]
