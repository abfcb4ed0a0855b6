"""Rows of cells as a word and its synonyms: titles, headers, and columns that hold neither."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from ..labels import whole_number
from ..support.errors import InputError, excerpt
from ..tabular.rows import Row, place_name
from .entries import Entry, Reading, is_key, listed, trimmed, unquoted
from .headers import Header, field_name, is_index_name, parse_header
from .thesauri import is_comment

# The columns are judged by the first rows. A later row that does not fit them is refused.
_SAMPLE_ROWS = 2000
_DIGIT = re.compile(r"\d")
_UNNAMED = re.compile(r"(unnamed|column)? ?\d*")
_SCORE = re.compile(r"-?\d*\.?\d+(e-?\d+)?", re.IGNORECASE)
_ENTRY_IN_ONE_CELL = re.compile(r"[^\W\d][\w'-]*\s*(:(?!/)|[-=]+>|=|\u2192)")
_PART_OF_SPEECH = re.compile(r"\(?(n|v|a|r|s|noun|verb|adj(ective)?|adv(erb)?|nn|jj|vb|rb)\.?\)?")


@dataclass(frozen=True)
class _WordColumns:
    """`rest`: the column from which on every cell holds synonyms, unless rows end at `width`."""

    word: int
    synonyms: Sequence[int] = ()
    rest: int | None = None
    width: int = 0
    header: Sequence[str] = ()
    margin: int = 0
    is_numbered: bool = False
    has_score: bool = False


def row_entries(rows: Iterable[Row], reading: Reading, indexed: bool | None) -> Iterator[Entry]:
    """The entries of a sheet or a delimited file. A word may have several rows.

    `indexed` says whether the rows begin with an index that no header names. None finds it out.
    """
    filled = _filled(rows)
    sample = list(islice(filled, _SAMPLE_ROWS))
    start = next((n for n, row in enumerate(sample) if _begins_table(row.cells)), len(sample))
    body = sample[start:]
    header = parse_header(tuple(body[0].cells)) if body else None
    if header and (indexed is None or not header.is_ambiguous):
        titles = _without_comments(sample[:start])
        columns = _named_columns(body.pop(0), header, _without_comments(body), reading, indexed)
    else:
        # With no header below it, only a row of one cell can be a title.
        wide = (n for n, row in enumerate(sample[:start]) if any(row.cells[:-1]))
        start = next(wide, start)
        titles = _without_comments(sample[:start])
        _check_titles(titles, reading)
        body = _without_comments(sample[start:])
        if body and _is_numbered_header(body[0].cells):
            reading.remark(f"The header, {place_name(body.pop(0).place)}, numbers the columns.")
        columns = _unnamed_columns(body, reading, indexed)
    reading.counts["titles above the table"] += len(titles)

    for row in chain(body, filled):
        if row.cells == columns.header:
            reading.counts["repeats of the header"] += 1
        elif not _is_comment(row.cells):
            yield _entry(row, columns, reading)


def has_header(rows: Iterable[Row]) -> bool:
    sample = islice(_filled(rows), _SAMPLE_ROWS)
    first = next((row.cells for row in sample if _begins_table(row.cells)), [])
    return parse_header(tuple(first)) is not None


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not empty, without the empty cells at their ends."""
    for place, untrimmed in rows:
        cells = [trimmed(cell) for cell in untrimmed]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) == 1 and not _is_comment(cells):
            cells = listed(cells[0]) or cells  # A whole line in one cell.
        if cells:
            yield Row(place, cells)


def _is_comment(cells: Sequence[str]) -> bool:
    return is_comment("\t".join(cells[:2]))


def _without_comments(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not _is_comment(row.cells)]


def _begins_table(cells: Sequence[str]) -> bool:
    """Whether this is a header, or a row that could give a word a synonym."""
    items = [item for cell in cells for item in listed(cell)]
    return len(items) > 1 and (is_key(items[0]) or parse_header(tuple(cells)) is not None)


def _check_titles(titles: Iterable[Row], reading: Reading) -> None:
    """A title that is typed like `good fine nice` or `good: fine` may be an entry."""
    for place, cells in titles:
        title = cells[-1]
        if title[0].islower() and not is_key(title):
            raise reading.refusal(
                place,
                f"{excerpt(title)} could be a title or an entry. Begin a title with #, and "
                "separate a word from its synonyms as the other rows do.",
            )


def _is_numbered_header(cells: Sequence[str]) -> bool:
    """pandas names columns 0, 1, 2 and so on."""
    names = list(cells if cells[0] else cells[1:])
    return len(cells) > 1 and names == [str(number) for number in range(len(names))]


def _named_columns(
    names: Row, header: Header, body: list[Row], reading: Reading, indexed: bool | None
) -> _WordColumns:
    if header.is_ambiguous:
        raise reading.refusal(
            names.place,
            "this row could be a header or an entry. If it is the header, name the column of "
            "synonyms `synonyms`. If not, give --table-format rows.",
        )
    if is_index_name(names.cells[header.word]) and _have_digits(body, header.word):
        raise reading.refusal(names.place, "no column is named word. Add the column of words.")
    # R writes a header that has no name for the row numbers.
    if indexed is None and all(len(row.cells) > len(names.cells) for row in body):
        indexed = not is_index_name(names.cells[0]) and _is_numbered(body, 0, reading)
    shift = int(bool(indexed) and not is_index_name(names.cells[0]))

    synonyms: list[int] = []
    unread = []
    for column, name in enumerate(names.cells):
        continues_synonyms = column - 1 in synonyms and _UNNAMED.fullmatch(field_name(name))
        if column in header.synonyms or continues_synonyms:
            synonyms.append(column)
        elif column != header.word and (name or any(_column(body, column + shift))):
            unread.append(excerpt(name) if name else f"column {column + 1}")
    reading.remark(f"The header is {place_name(names.place)}.")
    if unread:
        reading.remark(f"Not reading {', '.join(unread)}.")
    width = len(names.cells) + shift
    rest = width if synonyms[-1] == len(names.cells) - 1 else None
    shifted = [column + shift for column in synonyms]
    return _WordColumns(header.word + shift, shifted, rest, width, names.cells)


def _column(rows: Iterable[Row], column: int) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for row in rows]


def _have_digits(rows: Iterable[Row], column: int) -> bool:
    return all(map(_DIGIT.search, _column(rows, column)))


def _unnamed_columns(body: list[Row], reading: Reading, indexed: bool | None) -> _WordColumns:
    first = min((next(n for n, cell in enumerate(row.cells) if cell) for row in body), default=0)
    is_numbered = indexed is None and _is_numbered(body, first, reading)
    word = first + 1 if is_numbered or indexed else first
    ends = [row.cells[-1] if len(row.cells) > word + 2 else "" for row in body]
    has_score = all(map(_SCORE.fullmatch, ends)) and not all(map(is_key, ends))
    if has_score:
        reading.remark("Not reading the scores in the last column.")
    elif indexed is None:
        _check_plain(body, word, reading)
    return _WordColumns(
        word, rest=word + 1, margin=first, is_numbered=is_numbered, has_score=has_score
    )


def _is_numbered(rows: list[Row], column: int, reading: Reading) -> bool:
    """Whether this column counts from 0, as pandas does, or holds ids that are no words, as `#1`.

    Other ids, such as `1` or `mp3`, could be the words of the table, so the user has to say.
    """
    if not any(_column(rows, column + 2)):  # In `1,one`, the number can only be the word.
        return False
    cells = _column(rows, column)
    counts_up = list(map(whole_number, cells)) == list(range(len(rows)))
    are_no_words = _have_digits(rows, column) and not any(map(is_key, cells))
    if are_no_words or (counts_up and "zero" not in map(str.lower, rows[0].cells)):
        reading.remark("Not reading the rows' numbers.")
        return True
    # Made-up words, such as w1 and w2, have digits in the next column too.
    like_ids = [row for row in rows if _DIGIT.search("".join(row.cells[column : column + 1]))]
    if 2 * len(like_ids) >= len(rows) and not _have_digits(like_ids, column + 1):
        raise _ambiguous_index(like_ids[0].place, reading)
    return False


def _ambiguous_index(place: int | str, reading: Reading) -> InputError:
    return reading.refusal(
        place,
        "the first cell could be the row's number, or its word. Give --table-format indexed if "
        "every row begins with an index, or rows if it begins with the word.",
    )


def _check_plain(rows: list[Row], word: int, reading: Reading) -> None:
    """Refuse a column that is unlikely to hold words, though each of its cells could be one."""
    if len(rows) < 2 or max(len(row.cells) for row in rows) < word + 3:
        return
    shared = min(len(row.cells) for row in rows)
    for column in [*range(word, shared), -1]:
        cells = [row.cells[column].lower() for row in rows]
        are_numbers = column != word and all(re.fullmatch(r"[\d.,]+", cell) for cell in cells)
        if are_numbers or all(map(_PART_OF_SPEECH.fullmatch, cells)):
            raise reading.refusal(
                rows[0].place,
                f"the column of {excerpt(rows[0].cells[column])} holds only "
                f"{'numbers' if are_numbers else 'parts of speech'}. Put a header above the "
                "rows that names the columns word and synonyms, or give --table-format rows.",
            )


def _entry(row: Row, columns: _WordColumns, reading: Reading) -> Entry:
    place, cells = row
    if columns.has_score and _SCORE.fullmatch(cells[-1]) and len(cells) > columns.word + 2:
        cells = cells[:-1]
    if any(cells[: columns.margin]):
        raise reading.refusal(place, "this row begins further left than those above. Align it.")
    if columns.is_numbered and not _DIGIT.search(cells[columns.margin]):
        raise _ambiguous_index(place, reading)
    if columns.rest is None and len(cells) > columns.width:
        raise reading.refusal(
            place, "this row is longer than the header. Put quotes around a list of synonyms."
        )

    chosen = [cells[column] for column in columns.synonyms if column < len(cells)]
    if columns.rest is not None:
        chosen += cells[columns.rest :]
    synonyms = [item for cell in chosen for item in listed(cell)]
    word = unquoted(cells[columns.word]) if columns.word < len(cells) else ""
    if not _is_whole_key(word, synonyms):
        raise reading.refusal(
            place,
            "expected a word and then its synonyms, separated as in the other rows. Correct the "
            "line, or begin it with # if it is no entry.",
        )
    return Entry(place, word, synonyms)


def _is_whole_key(word: str, synonyms: Sequence[str]) -> bool:
    """False for a cell that is no word because it is empty, or because an entry has run into it."""
    if not word:
        return False
    if is_key(word):
        return True
    parts = listed(word)
    lists_words = len(parts) > 1 and is_key(parts[0]) and not parts[0].isdecimal()
    is_lone_phrase = not synonyms and len(word.split()) > 1
    return not (lists_words or is_lone_phrase or _ENTRY_IN_ONE_CELL.match(word))
