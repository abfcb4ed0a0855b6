"""What the names of columns say about them, and which row has those names, if any does."""

import re
from collections.abc import Sequence

from ..support.errors import InputError, excerpt
from ..tabular.rows import Row, Table, column_values, is_blank, is_number
from .options import ReadOptions, plain_name

HEADER_WITHIN = 20
# These patterns match a `plain_name`.
TEXT = re.compile(
    r"texts?|sentence|review|content|body|comment|message|tweet|document|utterance"
    r"|(review|comment) text"
)
LABEL = re.compile(r"labels?|cats|class|target|sentiment|category|polarity|y")
# These could be the label, and so put a less certain choice in question.
LABEL_LIKE = re.compile(
    r"(.* )?(label|class|category|sentiment|rating|stars?|score|grade|topic|intent|emotion|gold)"
    r"( id| index)?"
)
# A row's number or identifier.
INDEX = re.compile(
    r"|#|no\.?|nr\.?|row|(.* )?(id|idx|index|uid|uuid|guid)|unnamed: \d+|index level \d+"
    r"|(text|tweet|review|doc|post|item|user|row|phrase|sentence|q|p)id"
)
# A further part of the model's input, such as the other sentence of a pair.
TEXT_PART = re.compile(
    r"(.* )?(question|answer|premise|hypothesis|query|passage|context|title|headline)\d?"
    r"|(text|sentence) ?(\d|a|b|pair)"
)
# Facts about a row that are no part of the model's input.
METADATA = re.compile(
    r"(.* )?(notes?|remarks?|comments?|source|author|annotator|user|name|location|url|file"
    r"|date|time|timestamp|split|language|lang)|(created|updated)( at)?|label text"
)
_HEADING = re.compile(r"[^\W\d][\w/ -]*")
_NAME_OF_TEXTS = re.compile(
    rf"(.* )?({TEXT.pattern}|feedback|response|answer|opinion|input|description|summary)s?( .*)?"
)


def is_text_name(cell: object) -> bool:
    return TEXT.fullmatch(plain_name(cell)) is not None


def _is_known_name(cell: object) -> bool:
    return is_text_name(cell) or LABEL.fullmatch(plain_name(cell)) is not None


def count_names(cells: Sequence[object], options: ReadOptions) -> int:
    """How many cells are usual names of columns, or names that the user gave.

    A row of data can have the text "review". Beside a number, that is no name.
    """
    if any(map(is_number, cells)):
        return 0
    return sum(_is_known_name(cell) or plain_name(cell) in options.column_names for cell in cells)


def find_header(table: Table, sample: Sequence[Row], options: ReadOptions) -> int | None:
    """The header's position in `sample`, the first rows that are not blank. Above it are titles."""
    top = sample[:HEADER_WITHIN]
    filled = [sum(not is_blank(cell) for cell in row.cells) for row in top]
    known = [count_names(row.cells, options) for row in top]
    for index, row in enumerate(top):
        if known[index] and _recurs(row, sample[index + 1 :]):
            known[index] = 0
    if any(known):
        index = known.index(max(known))
        above = [row for row, count in zip(top[:index], filled, strict=False) if count > 1]
        if known[index] > 1 and any(_recurs(row, sample[index + 1 :]) for row in above):
            raise InputError(
                f"{table.where(top[index].place)} is a header below rows of data. Move it up."
            )
        if known[index] > 1 or (not above and (filled[index] > 1 or index <= 2)):
            return index

    first = next((index for index, count in enumerate(filled) if count > 1), 0)
    if not sample:
        return None
    verdict = _is_header_of_unknown_names(sample[first], sample[first + 1 :])
    if verdict is None and not options.text_columns:
        cells = [cell for cell in sample[first].cells if not is_blank(cell)]
        raise InputError(
            f"{table.where(sample[first].place)}: {', '.join(map(excerpt, cells))} could be a "
            "header or the first row of data. If it is a header, give --text-column the name of "
            "the texts' column. If it is data, give --text-column that column's number, from 1."
        )
    return first if verdict else None


def _recurs(row: Row, body: Sequence[Row]) -> bool:
    """Whether a cell beside the known names comes again below, as a label does."""
    others = [other for other in body if other.cells != row.cells]
    return any(
        cell in column_values(others, column)
        for column, cell in enumerate(row.cells)
        if not _is_known_name(cell)
    )


def _is_header_of_unknown_names(row: Row, body: Sequence[Row]) -> bool | None:
    """Judged by how the row differs from those below it. None if it could be either."""
    if any(is_number(cell) or len(str(cell).split()) > 4 for cell in row.cells):
        return False
    columns = [
        (str(cell).strip(), column_values(body, column))
        for column, cell in enumerate(row.cells)
        if not is_blank(cell)
    ]
    columns = [(cell, values) for cell, values in columns if values]
    if len(columns) > 1 and any(all(map(is_number, values)) for _, values in columns):
        return True
    if not columns or _recurs(row, body):
        return False

    named = [cell for cell, _ in columns if _NAME_OF_TEXTS.fullmatch(plain_name(cell))]
    are_headings = all(
        _HEADING.fullmatch(cell) and (" " not in cell or cell.istitle() or cell in named)
        for cell, _ in columns
    )
    heads_labels = len(columns) > 1 and any(_are_few_kinds(values) for _, values in columns)
    if not (heads_labels or (are_headings and any(_are_phrases(v) for _, v in columns))):
        return False
    are_numbered = all(re.fullmatch(r"[^\W\d]+\d", cell) for cell, _ in columns)  # v1, v2
    return (are_headings and (are_numbered or any(" " not in cell for cell in named))) or None


def _are_few_kinds(values: Sequence[object]) -> bool:
    return len(values) >= 4 and len(set(map(plain_name, values))) <= len(values) / 2


def _are_phrases(values: Sequence[object]) -> bool:
    return sum(" " in str(value).strip() for value in values) > len(values) / 2
