"""Comma-, semicolon-, tab- and bar-separated files, as people save them.

The `csv` module parses them, but the dialect is found here. Of the 500 files of
tests/data/test_data_dialects.py, `csv.Sniffer` misreads 23 and CleverCSV 3, with no warning.
CleverCSV also takes a quote that never closes for text, and neither tells a table from prose.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..support.errors import InputError
from ..support.limits import MAX_LINE_CHARACTERS
from .decoding import TextFile
from .rows import SAMPLE_ROWS, Row

SEPARATORS = "\t,;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_FIELD = r'(?:"(?:[^"]|"")*+"|[^"\t]*+)'
# A formula, with any guards that it has. No text begins so by chance, as '@name' in quotes might.
_GUARD = "'\\"
_FORMULA = re.compile(r"(?:'\\)*\s*[=+@-]")
_WELL_QUOTED = re.compile(rf"{_FIELD}(?:\t{_FIELD})*+")


@dataclass(frozen=True)
class Dialect:
    """How a file's fields are set apart.

    Attributes:
        separator: The character between two fields.
        quoted: Whether quotes enclose fields.
        spaced: Whether a space follows each separator.
        padded: Whether a space also comes before it.
    """

    separator: str
    quoted: bool = True
    spaced: bool = False
    padded: bool = False


def records(file: TextFile, dialect: Dialect) -> Iterator[Row]:
    """Each record, with the line that it starts on. `dialect` is what `sniff` found."""
    reader = csv.reader(
        file.lines(),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if line > 1 or not _EXCEL_HINT.fullmatch(dialect.separator.join(cells)):
                yield Row(line, [cell.rstrip(" ") for cell in cells] if dialect.padded else cells)
            line = reader.line_num + 1
    except csv.Error as error:
        closes_early = "expected after" in str(error) and reader.line_num == line
        problem = (
            "has text after a closing quote" if closes_early else "opens a quote that never closes"
        )
        raise InputError(
            f"{file.path}: line {line} {problem}. Put quotes around the whole field, and write "
            'each quote inside it twice ("").'
        ) from None


def guarded(text: str) -> str:
    """A cell that no spreadsheet runs as a formula, and that `unguarded` turns back into `text`."""
    return _GUARD + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix(_GUARD) if _FORMULA.match(cell) else cell


def sniff(
    file: TextFile, is_header: Callable[[list[str]], bool], separators: str = SEPARATORS
) -> tuple[Dialect, float]:
    """The likeliest dialect, and the share of the first records that it splits evenly.

    A separator that shows a header of several columns scores above 1.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = list(islice(file.lines(), SAMPLE_ROWS))
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        separators = hint[1]
    scores = {separator: _score(lines, separator, is_header) for separator in separators}
    separator = max(scores, key=scores.__getitem__)
    start = "".join([line for line in lines if separator in line][:20])
    spaced = separator != "\t" and start.count(separator) == start.count(f"{separator} ")
    padded = spaced and 0 < start.count(separator) == start.count(f" {separator} ")
    quoted = separator != "\t" or _quotes_are_syntax(file)
    return Dialect(separator, quoted, spaced, padded), scores[separator]


def _score(lines: list[str], separator: str, is_header: Callable[[list[str]], bool]) -> float:
    best = 0.0
    for quoted in (True, False) if separator == "\t" else (True,):
        quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        try:
            parsed = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
            rows = [cells for cells in parsed if any(map(str.strip, cells))]
        except csv.Error:  # A field past the parser's limit: count separators instead.
            rows = [line.split(separator) for line in lines]
        if widths := Counter(len(cells) for cells in rows if len(cells) > 1):
            header = any(len(cells) > 1 and is_header(cells) for cells in rows[:20])
            best = max(best, header + max(widths.values()) / len(rows))
    return best


def _quotes_are_syntax(file: TextFile) -> bool:
    """Whether the quotes of a tab-separated file enclose fields, or are plain characters.

    Spreadsheets quote fields. GLUE's files, and most that scripts write, have bare quotes in their
    texts. So quotes are syntax if every line obeys their rules, or if the rows need them.
    """
    opens_field = False
    obeys_rules = True
    for line in file.lines():
        if '"' in line:
            opens_field = opens_field or line.startswith('"') or '\t"' in line
            obeys_rules = obeys_rules and bool(_WELL_QUOTED.fullmatch(line.rstrip("\r\n")))
    if not opens_field or obeys_rules:
        return opens_field

    def widths(dialect: Dialect) -> Counter[int]:
        return Counter(len(cells) if any(cells) else 0 for _, cells in records(file, dialect))

    try:
        quoted = widths(Dialect("\t"))
    except InputError:
        return False
    bare = widths(Dialect("\t", quoted=False))
    # A spreadsheet ends each row with CRLF, and each line inside a cell with LF alone.
    is_crlf = Counter(line.endswith("\r\n") for line in file.lines() if line.endswith("\n"))
    if len(is_crlf) == 2 and is_crlf[False] == bare.total() - quoted.total():
        return True
    return len(quoted.keys() - {0}) < len(bare.keys() - {0})
