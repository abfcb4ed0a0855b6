"""A text file as a table: JSON, delimited columns, or lines that may begin or end with a label."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from ..labels import FASTTEXT_PREFIX, label_key, whole_number
from ..support.errors import InputError, excerpt
from ..tabular import delimited
from ..tabular.decoding import TextFile
from ..tabular.json_files import JSON_SUFFIXES, json_table
from ..tabular.rows import SAMPLE_ROWS, Row, Table
from .headers import count_names, is_text_name
from .options import ReadOptions

WHOLE_LINES = "each line is one text"
# The --text-column that takes each line as it stands.
_LINE_COLUMN = "line"

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_START = re.compile(r'\[\s*\{|\{\s*["}]')
_NO_SEPARATOR = "\x1f"
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S+)\s?")
_FASTTEXT_LINE = re.compile(rf"^\s*{FASTTEXT_PREFIX}[^\s,;|]+\s|[^,;|]\s{FASTTEXT_PREFIX}\S+\s*$")
_FASTTEXT_COMMA = re.compile(rf"{FASTTEXT_PREFIX}\S+ , ")
_SNAKE_CASE = re.compile(r"\w+_\w+")
_TREC_LINE = re.compile(r"(([A-Z]+):[a-z]+)[ \t](.*)")
_USUAL_LABELS = frozenset(
    "pos neg neu positive negative neutral spam ham true false subj obj subjective objective "
    "joy sadness anger fear love surprise disgust".split()
)
# Separators are tried in this order.
_UNUSUAL_SEPARATORS = (" ||| ", "|||", " ::: ", ":::", " :: ", "::")
_SEPARATORS = ("\t", " | ", "|", " ; ", "; ", ";", ", ", ",", " : ", ": ", ":", " - ", " ")
# Any other separator is an arrow or a run of one symbol, as in `1 => text` and `text@positive`.
_MARK = r"""(?:[-=]+>|(?P<symbol>[^\w\s.!?'"()\[\]\u2018-\u201f])(?P=symbol)*)"""
_AFTER_FIRST_WORD = re.compile(rf"^[+-]?\w+(?P<separator>(?P<space> +)?{_MARK}(?(space) +| *))")
_BEFORE_LAST_WORD = re.compile(rf"(?P<separator> ?{_MARK} ?)[+-]?\w+\s*$")
_IN_WORDS = ("-", "/", " #", " @", " $")
_IN_PROSE = (" ", ", ", "; ", " ; ", ": ", " : ", " - ")


def text_table(file: TextFile, options: ReadOptions, keys: Sequence[str] | None) -> Table:
    """JSON, delimited columns, lines with a label at one end, or lines that are each one text."""

    def is_header(cells: list[str]) -> bool:
        return count_names(cells, options) > 0

    def split_by(dialect: delimited.Dialect) -> Table:
        def rows() -> Iterator[Row]:
            for line, cells in delimited.records(file, dialect):
                yield Row(line, list(map(delimited.unguarded, cells)))

        return Table(file.name, rows)

    named_as_table = file.suffix in _TABLE_SUFFIXES
    if file.suffix in JSON_SUFFIXES or (not named_as_table and _JSON_START.match(file.start())):
        return json_table(file, _is_record, keys)
    filled = (line.strip() for line in file.lines() if line.strip()[:1] not in "%")
    if next(filled, "").lower().split()[:1] == ["@relation"]:
        raise InputError(f"{file.name} is in Weka's ARFF format. Save it as CSV.")
    dialect, score = delimited.sniff(file, is_header)
    if score > (1 if named_as_table else 1.5):  # It has a header.
        return split_by(dialect)

    lines = _LineFile(file, options)
    if options.text_columns == [_LINE_COLUMN]:
        return lines.whole_lines()
    if table := lines.marked():
        return table
    if named_as_table:
        one_column = split_by(delimited.Dialect(_NO_SEPARATOR, quoted=file.suffix == ".csv"))
        first_line = next(file.lines(), "")
        if is_header([first_line.strip().strip('"')]):
            return one_column
        if score >= 0.5 and (dialect.separator == "\t" or not lines.begins_with_labels()):
            return split_by(dialect)
        return lines.labelled() or one_column
    if score == 1 and _is_table(split_by(dialect), dialect, options):
        return split_by(dialect)
    return lines.labelled() or lines.whole_lines()


def _is_record(content: dict[str, Any]) -> bool:
    """Whether a JSON object has a text, or is a task of Label Studio."""
    has_text = any(is_text_name(key) and isinstance(value, str) for key, value in content.items())
    return has_text or {"data", "annotations"} <= content.keys()


def _is_table(table: Table, dialect: delimited.Dialect, options: ReadOptions) -> bool:
    """Prose has commas too. Without a header or tabs, a table needs a column of labels."""
    if dialect.separator == "\t":
        return True
    try:
        rows = [row.cells for row in islice(table.rows(), SAMPLE_ROWS) if any(row.cells)]
    except InputError:
        return False
    separator = dialect.separator + " " * dialect.spaced
    chosen = (0, -1) if dialect.spaced else range(min(map(len, rows), default=0))
    return any(
        None not in map(whole_number, cells) or _are_labels(cells, separator, options)
        for cells in ([row[column] for row in rows] for column in chosen)
    )


@dataclass(frozen=True)
class _Layout:
    """A label at one end of each line."""

    separator: str
    label_first: bool

    def split(self, line: str) -> tuple[str, str] | None:
        """The label and the text, if the line has the separator."""
        if self.label_first:
            label, found, text = line.lstrip(" ").partition(self.separator)
        else:
            text, found, label = line.rstrip(" ").rpartition(self.separator)
        after = text if self.label_first else label
        if self.separator in (",", ";", ":") and after.startswith(" "):
            return None  # The separator is this mark with its space.
        return (label.strip(), text) if found else None

    def __str__(self) -> str:
        separator = {" ": "a space", "\t": "a tab"}.get(self.separator, f"'{self.separator}'")
        if self.label_first:
            return f"each line is a label, {separator} and a text"
        return f"each line is a text, {separator} and a label"


class _LineFile:
    """Tells which layout a file of lines has, and makes a table of it."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self._file = file
        self._options = options
        filled = ((number, line) for number, line in self._lines() if line.strip())
        sample = list(islice(filled, SAMPLE_ROWS))
        self._header_line = sample.pop(0)[0] if sample and self._is_header(sample[0][1]) else None
        self._sample = [line for _, line in sample]

    def _lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self._file.lines(), 1):
            yield number, line.rstrip("\r\n")

    def _is_header(self, line: str) -> bool:
        words = re.findall(r"[^\s|:]+", line[:100])
        is_named = count_names(words, self._options) == len(words) <= 2
        return is_named and sum(map(is_text_name, words)) == 1

    def _table(self, header: list[str], layout: str, split: Callable[[str], list[str]]) -> Table:
        def rows() -> Iterator[Row]:
            for number, line in self._lines():
                if number == self._header_line:
                    continue
                try:
                    cells = split(line) if line.strip() else [""]
                except InputError as error:
                    raise InputError(f"{self._file.name}, line {number}: {error}") from None
                yield Row(number, cells)

        table = Table(self._file.name, rows, header, layout=layout)
        if self._header_line:
            table.remarks.append(f"Line {self._header_line} is the header.")
        return table

    def _most_match(self, pattern: Callable[[str], object]) -> bool:
        return sum(bool(pattern(line)) for line in self._sample) > len(self._sample) / 2

    def whole_lines(self) -> Table:
        """Each line is a text."""
        column = _LINE_COLUMN if self._options.text_columns == [_LINE_COLUMN] else "text"
        return self._table([column], WHOLE_LINES, lambda line: [line])

    def marked(self) -> Table | None:
        """The layouts that no table or prose resembles: fastText, TREC, and `|||` or the like."""
        if any(map(_FASTTEXT_LINE.search, self._sample)):
            # fastText's own example writes "__label__1 , text".
            has_commas = all(_FASTTEXT_COMMA.match(line) for line in self._sample)
            split = partial(_split_fasttext, gap=", " if has_commas else "")
            return self._table(["label", "text"], "fastText's __label__ marks", split)
        if self._most_match(_TREC_LINE.fullmatch):
            layout = "TREC's COARSE:fine; the labels are coarse unless --label-column is fine"
            return self._table(["label", "fine", "text"], layout, _split_trec)
        return self.labelled(_UNUSUAL_SEPARATORS)

    def begins_with_labels(self) -> bool:
        """Whether the first word of each line is certainly its label."""
        return bool(_are_labels([line.split()[0] for line in self._sample], " ", self._options))

    def _other_separators(self) -> list[str]:
        """A mark that nearly every line has after its first word, or before its last."""
        matches = [_AFTER_FIRST_WORD.search(line[:100]) for line in self._sample]
        matches += [_BEFORE_LAST_WORD.search(line[-100:]) for line in self._sample]
        counts = Counter(match["separator"] for match in matches if match)
        usual = [mark for mark, count in counts.items() if count > 0.9 * len(self._sample) > 1]
        return [mark for mark in usual if mark not in (*_SEPARATORS, *_IN_WORDS)]

    def labelled(self, separators: Sequence[str] = ()) -> Table | None:
        """The table of labels and texts, or None if no end of the lines holds labels."""
        separators = separators or [*self._other_separators(), *_SEPARATORS]
        sides = {"1": [True], "2": [False]}.get(self._options.label_column or "")
        layouts = [_Layout(s, first) for s in separators for first in sides or (True, False)]
        layouts = [layout for layout in layouts if self._most_match(layout.split)]
        possible = None
        for layout in layouts:
            ends = [pair[0] for pair in map(layout.split, self._sample) if pair]
            verdict = _are_labels(ends, layout.separator, self._options)
            if verdict:
                return self._labelled_table(layout, ends)
            if verdict is None and (layout.label_first or layout.separator != " "):
                possible = possible or layout

        if sides and layouts:
            return self._labelled_table(possible or layouts[-1], [])
        if possible and not self._options.ignore_labels:
            raise InputError(
                f"{self._file.name}: it may be that {possible}, as in {excerpt(self._sample[0])}. "
                f"If so, pass --label-column {1 if possible.label_first else 2}. If each line is "
                "one text, pass --label-column none."
            )
        return None

    def _labelled_table(self, layout: _Layout, labels: Sequence[str]) -> Table:
        numbered = sum(whole_number(label) is not None for label in labels) > len(labels) / 2

        def split(line: str) -> list[str]:
            pair = layout.split(line)
            if pair is None or (numbered and pair[0] and whole_number(pair[0]) is None):
                raise InputError(
                    f"{layout}, but {excerpt(line)} is not. Correct it, or pass --text-column "
                    f"{_LINE_COLUMN} to read each line as one text."
                )
            return list(pair if layout.label_first else reversed(pair))

        header = ["label", "text"] if layout.label_first else ["text", "label"]
        return self._table(header, str(layout), split)


def _are_labels(cells: Sequence[str], separator: str, options: ReadOptions) -> bool | None:
    """Whether what a separator cuts off the lines is their labels. None if it could be either."""
    keys = [label_key(cell) for cell in cells]
    if sum(key in _USUAL_LABELS or key in options.label_map for key in keys) > 0.9 * len(keys):
        if len(set(keys)) > 1 or separator not in _IN_PROSE:
            return True
        return None if len(keys) > 1 else False

    numbers = [number for number in map(whole_number, keys) if number is not None]
    if len(numbers) > len(keys) / 2:
        distinct = set(numbers)
        largest = max(map(abs, distinct))
        if largest <= 1 or (largest < 10 and len(distinct) < len(numbers)):
            return True
        if largest < 1000 and len(distinct) <= len(numbers) / 2:
            return True
        return None if len(numbers) == len(keys) > 1 else False

    if len(keys) < 2:
        return False
    if sum(bool(_SNAKE_CASE.fullmatch(key)) for key in keys) > len(keys) / 2:
        return True if len(set(keys)) < len(keys) else None
    if separator == " ":
        return False
    longest = max(len(key.split()) for key in keys)
    recur = 1 < len(set(keys)) <= max(len(keys) / 2, 2) and len(keys) > 2
    if separator in _IN_PROSE:
        return None if recur and longest == 1 and len(keys) >= 4 else False
    if recur and longest <= 3:
        return True
    return None if longest == 1 else False


def _split_fasttext(line: str, gap: str) -> list[str]:
    labels = _FASTTEXT_LABEL.findall(line)
    if len(labels) > 1:
        raise InputError(
            f"this text has several labels ({', '.join(map(excerpt, labels[:5]))}), and a "
            "classifier gives one. Keep one label on each line."
        )
    text = _FASTTEXT_LABEL.sub("", line).strip().removeprefix(gap)
    return [labels[0] if labels else "", text]


def _split_trec(line: str) -> list[str]:
    match = _TREC_LINE.fullmatch(line)
    if match is None:
        raise InputError("this line does not begin with COARSE:fine as the others do. Correct it.")
    return [match[2], match[1], match[3]]
