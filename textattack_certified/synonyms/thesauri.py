"""Synonym tables with a syntax of their own: Solr, OpenThesaurus, MyThes, PPDB and the like."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from ..support.errors import excerpt
from ..tabular.decoding import TextFile
from ..tabular.unpacking import open_bytes
from .entries import Entry, Reading, is_key, listed, trimmed, unquoted
from .headers import Header, parse_header

Lines = Iterator[tuple[int, str]]  # Each line's number and text.

LIST_LINE = re.compile(r"([^,;|\t:<>\u2192]+?)(?::|--?>|\u2192)(.*)")
# A row's number, `#1`, and a spreadsheet's error, `#REF!`, begin no comment. Markdown's fences do.
_COMMENT = re.compile(r"#(?!(\d+|N/A|[A-Z/0]+[!?])[,;|\t])|```\w*$")
_SOLR_TERM = re.compile(r"(?:\\.|[^,\\])+")
_MYTHES_WORD = re.compile(r"([^|]*)\|\s*(\d{1,6})")
_MYTHES_MEANING = re.compile(r"(\([^|]*\)[^|]*|-?)\|")
_OPTIONAL_LETTERS = re.compile(r"(?<=\w)\((\w+)\)|\((\w+)\)(?=\w)")
_NOTE = re.compile(r"\([^()]*\)")
_MYTHES_ANTONYM = re.compile(r"\((antonym|\u0430\u043d\u0442\u043e\u043d\u0438\u043c)\w*\)", re.I)
_PPDB_CATEGORY = re.compile(r"\[\S*\]")
# A score, features, an alignment or an entailment.
_PPDB_ANNOTATION = re.compile(
    r"[\d.eE+\s-]*\d|.*=.*|Equivalence|(Forward|Reverse)Entailment|Exclusion|Independent|"
    r"OtherRelated"
)


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def content_lines(file: TextFile, *, comments: bool = False) -> Lines:
    """The lines that are not empty, trimmed. Comments come only with `comments`."""
    for number, line in enumerate(file.lines(), 1):
        text = trimmed(line)
        if text and (comments or not is_comment(text)):
            yield number, text


def solr_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    """`a, b => c, d` swaps each of a and b for c and d. The words of `a, b, c` swap both ways."""
    reading.layout = "Solr rules: one way across =>, and every way in a line without it"
    for place, line in lines:
        sides = [_solr_terms(side) for side in line.split("=>")]
        is_unsplit = len(sides) == len(sides[0]) == 1 and not is_key(sides[0][0])
        if len(sides) > 2 or not all(sides) or is_unsplit or "<=>" in line:
            raise reading.refusal(
                place, "expected `film, movie` or `absurd => silly, daft`. Correct the line."
            )
        yield from (Entry(place, word, sides[-1]) for word in sides[0])


def _solr_terms(side: str) -> list[str]:
    terms = (unquoted(re.sub(r"\\(.)", r"\1", term)) for term in _SOLR_TERM.findall(side))
    return [term for term in terms if term]


def group_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    reading.layout = "groups of words that all stand for one another"
    for place, line in lines:
        words = listed(line)
        if len(words) == 1:
            words = words[0].split()
        yield from (Entry(place, word, words) for word in words)


def openthesaurus_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    """`kalt;kühl;frostig (ugs.)` is a group with a remark. `gern(e)` stands for two words."""
    reading.layout = "OpenThesaurus's groups of words that all stand for one another"
    for place, line in lines:
        spelled_out = _OPTIONAL_LETTERS.sub(r"\1\2", line)
        terms = _without_notes(_without_notes(f"{line};{spelled_out}")).split(";")  # They may nest.
        words = list(dict.fromkeys(filter(None, map(trimmed, terms))))
        for word in words:
            yield Entry(place, word, [other for other in words if other != word])


def list_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    reading.layout = "lines of `word: synonyms`, one way"
    for place, line in lines:
        match = LIST_LINE.fullmatch(line)
        if not match:
            raise reading.refusal(place, "expected `good: fine, nice`. Correct the line.")
        yield Entry(place, unquoted(match[1].removeprefix("- ")), listed(match[2]))


def ppdb_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    """`[JJ] ||| good ||| fine ||| features`, in which the category and the features may lack."""
    reading.layout = "PPDB pairs, one way"
    for count, (place, line) in enumerate(lines):
        fields = [trimmed(field) for field in line.split("|||")]
        if _PPDB_CATEGORY.fullmatch(fields[0]):
            fields = fields[1:3]
        if len(fields) < 2 or not all(fields[:2]):
            raise reading.refusal(place, "expected `good ||| fine`. Correct the line.")
        if count == 0 and parse_header(tuple(fields)) == Header(0, (1,)):
            reading.remark(f"The header is line {place}.")
            continue
        further = [field for field in fields[2:] if not _PPDB_ANNOTATION.fullmatch(field)]
        synonyms = [item for field in [fields[1], *further] for item in listed(field)]
        yield Entry(place, fields[0], synonyms or [fields[1]])


def is_mythes(top: Sequence[str]) -> bool:
    """Whether a file's first lines are a word with its number of meanings, and then a meaning."""
    if top and _codec(top[0]):
        return len(top) > 1 and _MYTHES_WORD.fullmatch(top[1]) is not None
    return len(top) > 1 and bool(_MYTHES_WORD.fullmatch(top[0]) and _MYTHES_MEANING.match(top[1]))


def mythes_encoding(path: Path) -> str | None:
    """The code page that a MyThes file names on its first line."""
    with open_bytes(path) as file:
        top = [line.decode("latin-1").strip() for line in file.read(1000).splitlines()[:2]]
    return _codec(top[0]) if is_mythes(top) and _codec(top[0]) != "utf-8" else None


def _codec(line: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z][\w-]{2,30}", line, re.ASCII):
        return None
    try:
        return codecs.lookup(line.lower().removeprefix("microsoft-")).name
    except LookupError:
        return None


def mythes_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    """After the encoding come `word|N` and then N meanings, each `(adj)|synonym|synonym`."""
    reading.layout = "a MyThes thesaurus, with the meanings of each word together"
    first = [(place, line) for place, line in islice(lines, 1) if not _codec(line)]
    remaining = chain(first, lines)
    for place, line in remaining:
        head = _MYTHES_WORD.fullmatch(line)
        if not head:
            if line.startswith("#"):
                continue
            raise reading.refusal(
                place,
                "expected a word and its number of meanings, such as `bad|2`. Correct the line, "
                "or the number of the word above it.",
            )
        word = _without_notes(head[1])
        for _ in range(int(head[2])):
            meaning_place, meaning = next(remaining, (place, ""))
            is_next_word = _MYTHES_WORD.fullmatch(meaning) and not _MYTHES_MEANING.match(meaning)
            if "|" not in meaning or is_next_word:
                raise reading.refusal(
                    place,
                    f"{excerpt(head[1])} is followed by fewer meanings than {head[2]}. Correct "
                    "the number, or fetch the file again if it is cut short.",
                )
            yield Entry(meaning_place, word, _mythes_synonyms(meaning, reading))


def _mythes_synonyms(meaning: str, reading: Reading) -> list[str]:
    label, *terms = meaning.split("|")
    if label.startswith("("):
        terms.insert(0, label)  # A synonym may follow the part of speech: `(adj) awful|poor`.
    terms = list(filter(_without_notes, terms))
    kept = [term for term in terms if not _MYTHES_ANTONYM.search(term)]
    kept = [] if _MYTHES_ANTONYM.fullmatch(label) else kept
    reading.counts["terms marked as antonyms"] += len(terms) - len(kept)
    return list(map(_without_notes, kept))


def _without_notes(term: str) -> str:
    """`animal (generic term)` as `animal`."""
    return trimmed(_NOTE.sub("", term))
