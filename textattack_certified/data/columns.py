"""Choosing the text and label columns. Where two could be meant, the user has to pick."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ..labels import whole_number
from ..support.errors import InputError, excerpt, nearest
from ..tabular.rows import SAMPLE_ROWS, Row, Table, column_values, is_blank, is_number
from . import headers
from .annotations import PRODIGY_ANSWERS
from .options import ReadOptions, plain_name

# With more rows than this, a column in which no value recurs does not hold labels.
_FEW_ROWS = 20
# A run of characters without spaces, up to its first letter. Dates and times have none.
_WORD_START = re.compile(r"(?<!\S)\S*?[^\W\d]")


@dataclass(frozen=True)
class Columns:
    """How to read a table's rows. Columns count from 0.

    Attributes:
        texts: The columns that are joined into the text.
        label: The labels' column.
        unread: The other columns that hold something.
        width: A row must be blank after this many cells.
        skip: The number of title and header rows, blank ones aside.
        header: The columns' names.
        answer: The column in which Prodigy says whether the annotator accepted the label.
        is_pair: Whether the two `texts` stay apart.
    """

    texts: Sequence[int]
    label: int | None
    unread: Sequence[int]
    width: int
    skip: int
    header: Sequence[str] | None
    answer: int | None
    is_pair: bool


def column_titles(header: Sequence[str] | None, columns: Sequence[int], joiner: str) -> str:
    """Columns as a message calls them: by name, or else by their number from 1."""
    titles = []
    for column in columns:
        name = " ".join(header[column].split()) if header else ""
        titles.append(excerpt(name) if name else str(column + 1))
    return joiner.join(titles)


def choose_columns(table: Table, options: ReadOptions) -> Columns:
    """The columns that the options name, or else those that their names and content leave."""
    sample = _sample(table)
    if not sample and table.header is None:
        raise InputError(f"{table.name} holds no texts. Check that it is the right file.")
    header = table.header
    skip = 0
    if header is None and (found := headers.find_header(table, sample, options)) is not None:
        header = ["" if cell is None else str(cell) for cell in sample[found].cells]
        skip = found + 1
    body = sample[skip:]
    chooser = _Chooser(table.where(sample[skip - 1].place) if skip else table.name, header, body)

    option = "--pair" if options.is_pair else "--text-column"
    texts = [at for choice in options.text_columns for at in chooser.given_texts(choice, option)]
    is_pair = options.is_pair or (table.has_pairs and not texts)
    if options.is_pair and not len(texts) == len(set(texts)) == 2:
        raise InputError("--pair takes two different columns, as in --pair premise,hypothesis.")
    if is_pair:
        texts = texts or [0, 1]
    label = None
    if options.label_column is not None:
        label = chooser.given(options.label_column, "--label-column")
    must_find_label = label is None and not options.ignore_labels
    if must_find_label:
        label = chooser.label_by_name(texts)
    if not texts:
        texts = [chooser.text(label)]
    if must_find_label:
        label = chooser.label_by_content(texts, label)

    chosen = texts if label is None else [*texts, label]
    if len(set(chosen)) < len(chosen):
        raise InputError(f"{option} and --label-column name the same column twice. Change one.")
    width = max(chooser.named_width(), max(chosen) + 1)
    answer = None if label is None else chooser.answer
    unread = [c for c in range(width) if c not in (*chosen, answer) and column_values(body, c)]
    return Columns(texts, label, unread, width, skip, header, answer, is_pair)


def _sample(table: Table) -> list[Row]:
    """The first rows that are not blank, and later ones that fill a column which those do not."""
    rows = (row for row in table.rows() if not all(map(is_blank, row.cells)))
    sample = list(islice(rows, SAMPLE_ROWS))
    if len(sample) == SAMPLE_ROWS:
        body = sample[SAMPLE_ROWS // 2 :]
        if empty := [c for c in range(len(body[0].cells)) if not column_values(body, c)]:
            later = (row for row in rows if any(column_values([row], c) for c in empty))
            sample += islice(later, SAMPLE_ROWS)
    return sample


class _Chooser:
    """Judges columns by their names and by a sample of their cells."""

    def __init__(self, where: str, header: Sequence[str] | None, body: Sequence[Row]) -> None:
        if header is not None:
            width = len(header)
        else:
            width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        self._where = where
        self._header = header
        self._body = body
        self._columns = range(width)
        self._names = [plain_name(name) for name in header or [""] * width]
        self._values = [list(map(str, column_values(body, column))) for column in self._columns]
        self.answer = None
        if "answer" in self._names and {"label", "accept"} & {*self._names}:
            column = self._names.index("answer")
            self.answer = column if PRODIGY_ANSWERS.issuperset(self._values[column]) else None

    def named_width(self) -> int:
        """Cells under no name at the end of a row are the rest of a text that had separators."""
        width = len(self._columns)
        while self._header and width and self._is_overflow(width - 1):
            width -= 1
        return width

    def _is_overflow(self, column: int) -> bool:
        """An unnamed column, unless every row has a number in it."""
        if self._names[column] not in ("", f"unnamed: {column}"):
            return False
        return sum(map(is_number, self._values[column])) < max(len(self._body), 2)

    def given_texts(self, choice: str, option: str) -> list[int]:
        """`A,B` is two columns, unless one has that very name."""
        parts = [choice] if plain_name(choice) in self._names else choice.split(",")
        return [self.given(part, option) for part in parts]

    def given(self, choice: str, option: str) -> int:
        """The column with this name, or else with this number from 1."""
        name = plain_name(choice)
        count = self._names.count(name) if self._header else 0
        if count == 1:
            return self._names.index(name)
        if name.isdecimal() and 1 <= int(name) <= len(self._columns):
            return int(name) - 1
        problem = "several columns are" if count else "no column is"
        hint = "" if count else nearest(choice, self._header or ())
        raise InputError(
            f"{self._where}: {problem} called {excerpt(choice)}. Give {option} one of "
            f"{self._listed(self._columns)}, or a column's number. {hint}".strip()
        )

    def label_by_name(self, texts: Sequence[int]) -> int | None:
        """A column called `label` wins. A less certain name must be the only one of its kind."""
        free = [column for column in self._columns if column not in texts]
        certain = ("label",) if self.answer is None else ("label", "accept")
        found = [column for column in free if self._names[column] in certain]
        if not found and (found := [c for c in free if headers.LABEL.fullmatch(self._names[c])]):
            rivals = [c for c in free if self._is_called(headers.LABEL_LIKE, c) and self._values[c]]
            found = sorted({*found, *rivals})
        return self._only(found, "label")

    def label_by_content(self, texts: Sequence[int], named: int | None) -> int | None:
        """The only other column that could hold labels, unless a name has settled the matter."""
        others = [c for c in self._candidates([*texts, named]) if self._could_be_labels(c)]
        if named is None:
            return self._only(others, "label")
        if self._names[named] == "category":  # It is as often a fact about the row as its label.
            others = [c for c in others if not self._is_called(headers.METADATA, c)]
            return self._only(sorted([named, *others]), "label")
        return named

    def text(self, label: int | None) -> int:
        """The column with a text's name or with prose, unless another holds a part of the input."""
        free = [column for column in self._columns if column != label]
        found = [column for column in free if self._names[column] == "text"]
        found = found or [c for c in free if headers.TEXT.fullmatch(self._names[c])]
        if not found and label is None and len(free) == 1:
            return 0
        worded = [c for c in self._candidates([label]) if not all(map(is_number, self._values[c]))]
        found = found or [column for column in worded if self._is_prose(column)] or worded
        text = self._only(found, "text")
        if text is None:
            raise InputError(
                f"{self._where}: no column holds text. Check the file, or pick one of "
                f"{self._listed(self._columns)} with --text-column."
            )
        self._only([c for c in worded if c == text or self._adds_input(c, text)], "text")
        if self._values[text] and text not in worded:
            self._only([text, *filter(self._is_prose, worded)], "text")
        return text

    def _listed(self, columns: Sequence[int]) -> str:
        return column_titles(self._header, columns, " or ")

    def _only(self, columns: Sequence[int], role: str) -> int | None:
        if len(columns) <= 1:
            return columns[0] if columns else None
        if role == "label":
            other_way = "pass --label-column none"
        else:
            numbers = ",".join(str(column + 1) for column in columns)
            other_way = f"join them with --text-column {numbers}"
            other_way += f". For a model of pairs, pass --pair {numbers}" * (len(columns) == 2)
        raise InputError(
            f"{self._where}: either column {self._listed(columns)} could be the {role}. "
            f"Pick one with --{role}-column, or {other_way}."
        )

    def _is_called(self, pattern: re.Pattern[str], column: int) -> bool:
        if self._header is None:
            return False
        in_words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", self._header[column])  # textID: text ID
        return pattern.fullmatch(plain_name(in_words)) is not None

    def _candidates(self, taken: Sequence[int | None]) -> list[int]:
        """The columns that hold something other than the rows' numbers or identifiers."""
        free = [column for column in self._columns if column not in (*taken, self.answer)]
        return [column for column in free if self._values[column] and not self._is_index(column)]

    def _is_index(self, column: int) -> bool:
        if self._is_called(headers.LABEL_LIKE, column):
            return False
        if self._is_called(headers.INDEX, column):
            return True
        numbers = [whole_number(value) for value in self._values[column]]
        counts_up = any(numbers == list(range(start, start + len(numbers))) for start in (0, 1))
        return counts_up and column == 0 and len(self._columns) > 2

    def _could_be_labels(self, column: int) -> bool:
        """Not prose, and not codes or dates that differ in every row."""
        values = self._values[column]
        if self._is_called(headers.LABEL_LIKE, column) or len(set(values)) <= len(values) / 2:
            return True
        if self._header is not None and self._is_prose(column):
            return False
        if len(set(values)) < len(values):
            return True
        are_codes = all(len(value) > 3 and re.search(r"\d", value) for value in values)
        return len(values) <= _FEW_ROWS and not are_codes

    def _is_prose(self, column: int, words: int = 2) -> bool:
        """Whether a third of the values have this many words, and most values differ."""
        values = self._values[column]
        long = sum(len(_WORD_START.findall(value[:1000])) >= words for value in values)
        return long >= len(values) / 3 and len(set(values)) > len(values) / 2

    def _adds_input(self, column: int, text: int) -> bool:
        """Whether a model would miss something if it were given only the `text` column."""
        if not self._is_called(headers.TEXT_PART, column):
            # Beside a column called `text`, only a name can make another a part of the input.
            is_outranked = self._names[text] == "text" and not self._is_called(headers.TEXT, column)
            is_aside = is_outranked or self._is_called(headers.METADATA, column)
            if is_aside or not self._is_prose(column, words=3):
                return False
        rows = (row.cells for row in self._body if len(row.cells) > max(column, text))
        return any(str(cells[column] or "").strip() not in str(cells[text]) for cells in rows)
