"""The texts and labels of any source. Every command and function reads its data here."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ..labels import Label, label_key, number_if_whole, plain_value
from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.limits import MAX_TEXT_CHARACTERS
from ..support.pairs import FIRST, SECOND, SEPARATOR, Pair
from ..tabular.rows import Row, is_blank
from ..tabular.unpacking import file_stamp
from ..tabular.workbooks import Unreadable
from .annotations import flattened, only_label
from .columns import choose_columns
from .counts import DataCounts
from .options import ReadOptions
from .sources import open_source
from .text_files import WHOLE_LINES

_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|count)\s*:?\s*", re.IGNORECASE)
# The apostrophe that keeps a spreadsheet from running a label such as + as a formula.
_AS_TEXT = re.compile("^'(?=[=+@-])")


class Example(NamedTuple):
    """`row` counts the source's examples from 0, and `place` says where a person finds it."""

    row: int
    text: str
    label: Label | None
    place: int | str


class Dataset:
    """Labelled or unlabelled texts, streamed anew on each pass.

    Every row becomes an example, is counted as passed over, or raises an `InputError`. The first
    whole pass tells the user what was read.

    Args:
        source: A path, the name of a data set, or Python data.
        text_column: A name or a number from 1. `"A,B"`, or a list, joins columns with a space.
        label_column: A name, a number from 1, or `"none"` to ignore labels.
        label_map: Renames labels: a dictionary, `"FROM=TO,FROM=TO"`, or a list of such strings.
            A TO that is empty, or None, means no label.
        encoding: The code page of a text file that is not Unicode. Other sources pay it no heed.
        sheet: A workbook's sheet, by name or by number from 1.
        pair: Two columns, given as for `text_column`. Each example's text is then a `Pair`.

    Attributes:
        is_pair: Whether the texts are pairs, by `pair` or by the source's own form.
        reads_text: Whether the source is text files, to which `encoding` may apply.
        class_names: Where the labels are class numbers that the source has names for, those names.
        spellings: For each label so far, what the source wrote before `label_map` renamed it.
        may_hide_labels: Whether lines were taken as whole texts without the user saying so.
        longest_text: A text with more characters is refused. Whoever knows the model may set it.
    """

    longest_text = MAX_TEXT_CHARACTERS

    def __init__(
        self,
        source: object,
        text_column: str | int | Sequence[str | int] | None = None,
        label_column: str | int | None = None,
        label_map: str | Sequence[str] | Mapping[Any, Label | None] | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        pair: str | Sequence[str | int] | None = None,
    ) -> None:
        options = ReadOptions(text_column, label_column, label_map, encoding, sheet, pair)
        self._table = table = flattened(open_source(source, options), options)
        self._columns = columns = choose_columns(table, options)
        self.is_pair = columns.is_pair
        self.name = table.name
        self.where = table.where
        self.reads_text = table.reads_text
        is_bare_column = columns.header is None and columns.width == 1 and table.unit == "line"
        was_told = options.ignore_labels or bool(options.text_columns)
        self.may_hide_labels = (table.layout == WHOLE_LINES or is_bare_column) and not was_told
        if options.sheet is not None and (table.typed or table.unit != "row"):
            raise InputError(f"--sheet is for a workbook, and {self.name} is none. Leave it out.")

        self._source_names: Sequence[str] = ()
        if columns.header and columns.label is not None:
            self._source_names = table.class_names.get(columns.header[columns.label], ())
        self._label_map = options.label_map
        self.spellings: dict[Label, Label] = {}
        self._unused_renames = set(options.label_map)
        self.class_names = () if self._label_map else [str(name) for name in self._source_names]
        self._is_list = isinstance(source, list | tuple)
        self._reported = False
        self._stamp = file_stamp(table.path) if table.path else None

    @property
    def text_columns(self) -> list[str]:
        """The names, or else the numbers, of the columns that are joined to make a text."""
        header = self._columns.header
        return [header[at] if header else str(at + 1) for at in self._columns.texts]

    def describe_columns(self) -> dict[str, Any]:
        """The columns' `names`, and the places of the `text`, a pair's `second` and the `label`."""
        columns = self._columns
        names, texts, label = columns.header, columns.texts, columns.label
        if names and not self._table.layout:
            names = list(names[: columns.width])
        elif self.is_pair:
            names, texts, label = [FIRST, SECOND, "label"], [0, 1], 2
        else:
            names, texts, label = ["text", "label"], [0], 1
        second = {SECOND: texts[1]} if self.is_pair else {}
        return {"names": names, "text": texts[0], **second, "label": label}

    def may_have_changed(self) -> bool:
        """False only for a file that has not been written or replaced since it was opened."""
        path = self._table.path
        return path is None or not path.exists() or file_stamp(path) != self._stamp

    def __iter__(self) -> Iterator[Example]:
        counts = DataCounts()
        for row, following in pairwise(chain(self._data_rows(counts), [None])):
            assert row is not None
            cells = self._checked_cells(row)
            if not self._table.typed and self._is_total(cells, counts, following is None):
                counts.passed_over.add("total{s}", row.place)
                continue
            if self._is_declined(cells, row.place, counts):
                continue
            example = Example(
                counts.texts, self._text(cells, row.place), self._label(cells, row.place), row.place
            )
            self._count(example, counts)
            yield example
        self._check_labels(counts)
        if not counts.texts:
            raise InputError(f"{self.name} holds no texts. Check that it is the right file.")
        if not counts.has_text and counts.texts > 1 and not self._table.typed:
            raise InputError(
                f"{self.name}: every text is empty. Fill them in, or pick another --text-column."
            )
        if not self._reported:
            if self._stamp and self.may_have_changed():
                raise InputError(f"{self.name} changed while it was read. Run again.")
            self._reported = True
            self._report(counts)

    def _data_rows(self, counts: DataCounts) -> Iterator[Row]:
        """The rows that are not empty, titles or headers."""
        columns = self._columns
        to_skip = columns.skip
        header = list(columns.header or ()) if columns.skip and columns.width > 1 else None
        for row in self._table.rows():
            if self._is_empty(row):
                counts.passed_over.add("empty row{s}", row.place)
            elif to_skip:
                to_skip -= 1
                counts.passed_over.add("title row{s}" if to_skip else "header", row.place)
            elif row.cells == header:
                counts.passed_over.add("repeated header{s}", row.place)
            elif not self._table.typed and "label" in row.cells and "text" in row.cells:
                raise InputError(
                    f"{self.where(row.place)} is a header among the data, as when files with other "
                    "columns are joined. Give the file one header, at its top."
                )
            else:
                yield row

    def _is_declined(self, cells: Sequence[Any], place: int | str, counts: DataCounts) -> bool:
        """Whether Prodigy's annotator ignored the text, or rejected the label that it has."""
        label, answer = self._columns.label, self._columns.answer
        if label is None or answer is None:
            return False
        if cells[answer] == "reject" and label != answer:
            counts.rejected.add(str(cells[label]))
        elif cells[answer] != "ignore":
            return False
        counts.passed_over.add(f"row{{s}} answered {cells[answer]}", place)
        return True

    def _check_labels(self, counts: DataCounts) -> None:
        labels = set(map(str, self.spellings.values()))
        if len(counts.rejected) == 1 and labels <= counts.rejected:
            raise InputError(
                f"{self.name} asks only about {excerpt(min(counts.rejected))}, so its rejected "
                "texts have no class. Pass --label-column answer --label-map accept=A,reject=B, "
                "with your two classes."
            )
        if joined := [each for each in labels if "#" in each and labels >= {*each.split("#")}]:
            raise InputError(
                f"{self.name}: {excerpt(min(joined))} is several labels, as doccano joins them, "
                "and a classifier gives one. Keep one for each text."
            )

    def _is_empty(self, row: Row) -> bool:
        """Where a format can tell an empty text from no text, an empty text is an example."""
        if self._table.typed:
            return all(cell is None for cell in row.cells)
        return all(map(is_blank, row.cells))

    def _checked_cells(self, row: Row) -> Sequence[Any]:
        """The row's cells, of which there is one for each column."""
        columns = self._columns
        cells = row.cells
        if len(cells) == columns.width:
            return cells
        # A workbook leaves out the blank cells at the end of a row.
        last_read = max(*columns.texts, columns.label or 0)
        is_short = len(cells) <= last_read and self._table.unit != "row"
        extra = [cell for cell in cells[columns.width :] if not is_blank(cell)]
        if is_short or extra:
            surplus = f", and {excerpt(extra[0])} is in no column" if extra else ""
            raise InputError(
                f"{self.where(row.place)}: found {len(cells)} fields where there should be "
                f"{columns.width}{surplus}. Give every row each column that the header names, and "
                "put quotes around a text that holds the separator or a line break."
            )
        return [*cells, *[""] * columns.width]

    def _is_total(self, cells: Sequence[Any], counts: DataCounts, is_last: bool) -> bool:
        """Whether this is a spreadsheet's row of totals, and not a text that reads "Total"."""
        first = next(cell for cell in cells if not is_blank(cell))
        if not isinstance(first, str) or not _TOTAL.fullmatch(first) or self._table.layout:
            return False
        text = cells[self._columns.texts[0]]
        if text is not first:
            return is_blank(text)
        if self._columns.label is None:
            return is_last and self._columns.width > 1
        label = cells[self._columns.label]
        if is_blank(label):
            return is_last or bool(counts.labels)
        total = sum(value * n for value, n in counts.labels.items() if isinstance(value, int))
        is_sum = number_if_whole(str(label)) in (total, counts.texts)
        return is_last and counts.texts > 1 and (is_sum or isinstance(label, Unreadable))

    def _text(self, cells: Sequence[Any], place: int | str) -> str:
        parts = [cells[column] for column in self._columns.texts]
        if self.is_pair:
            first, second = (self._text_part(part, place) for part in parts)
            text: str = Pair.of(first, second)
            if SEPARATOR.strip() in first + second:
                raise InputError(
                    f"{self.where(place)}: a text has U+2016 followed by U+2060, which is what "
                    "keeps the two of a pair apart. Take one of those characters out."
                )
        else:
            parts = [part for part in parts if not is_blank(part)] or parts[:1]
            text = " ".join([self._text_part(part, place) for part in parts])
        longest = self.longest_text
        return checked_text(text, self.where(place), longest) if len(text) > longest else text

    def _text_part(self, cell: object, place: int | str) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, Unreadable):
            raise InputError(f"{self.where(place)}: {cell.problem}")
        option = "--pair" if self.is_pair else "--text-column"
        if is_blank(cell):
            raise InputError(
                f"{self.where(place)}: the text is missing. Fill it in, or pick another "
                f"{option}. (pandas loses texts such as NA without keep_default_na=False.)"
            )
        if isinstance(cell, list | dict | tuple | bytes) or getattr(cell, "ndim", None):
            raise InputError(
                f"{self.where(place)}: the text is a {type(cell).__name__}. Make it a string, or "
                f"pick another {option}."
            )
        return str(cell)

    def _label(self, cells: Sequence[Any], place: int | str) -> Label | None:
        if self._columns.label is None:
            return None
        label = plain_value(only_label(cells[self._columns.label]))
        if is_blank(label):
            return None
        if isinstance(label, str):
            label = label.strip() if self._table.typed else number_if_whole(_AS_TEXT.sub("", label))
        elif isinstance(label, float) and label.is_integer():
            label = int(label)
        elif isinstance(label, Unreadable):
            raise InputError(f"{self.where(place)}: {label.problem}")
        elif not isinstance(label, int | float):
            raise InputError(
                f"{self.where(place)}: the label {excerpt(label)} is not one word or number. "
                "Give each text a single label, or pick another --label-column."
            )
        renamed = self._renamed(label) if self._label_map else label
        if renamed is not None:
            self.spellings.setdefault(renamed, label)
        return renamed

    def _renamed(self, label: Label) -> Label | None:
        """A class with a number and a name is renamed by either, and otherwise keeps its name."""
        spellings = [label]
        if isinstance(label, int) and 0 <= label < len(self._source_names):
            spellings.insert(0, self._source_names[label])
        for key in map(label_key, spellings):
            if key in self._label_map:
                self._unused_renames.discard(key)
                return self._label_map[key]
        return spellings[0]

    def _count(self, example: Example, counts: DataCounts) -> None:
        counts.texts += 1
        counts.has_text = counts.has_text or bool(example.text)
        if example.label is not None:
            counts.labels[example.label] += 1
        elif self._columns.label is not None:
            counts.unusual.add("without a label", example.place)
        if not example.text:
            counts.unusual.add("empty", example.place)
        elif not self._table.typed and not self._table.layout and "\n" in example.text:
            # An unpaired quote can join rows.
            counts.unusual.add("of several lines", example.place)

    def _report(self, counts: DataCounts) -> None:
        if not (self._is_list and counts.texts == 1):
            first, *details = counts.describe(self._table, self._columns, self.class_names)
            note(first)
            for detail in details:
                note(f"  {detail}")
        if unused := sorted(self._unused_renames):
            note(f"  --label-map renames {', '.join(map(excerpt, unused))}, which no text has.")


def checked_text(text: object, where: str = "The text", longest: int = MAX_TEXT_CHARACTERS) -> str:
    """`text`, if it is a string within the limit on a text's length."""
    if not isinstance(text, str):
        raise InputError(f"{where} must be a string, not a {type(text).__name__}.")
    if len(text) > longest:
        raise InputError(
            f"{where}: {len(text):,} characters are past the limit of {longest:,} for one text. "
            "Split or shorten it."
        )
    return text
