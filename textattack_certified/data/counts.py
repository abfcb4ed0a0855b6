"""What one pass over a data set found, and the message that tells the user."""

from collections import Counter
from collections.abc import Sequence

from ..labels import Label, label_key
from ..support.errors import excerpt
from ..tabular.rows import Table, place_name
from .columns import Columns, column_titles

_LABELS_SHOWN = 10


class RowCounts:
    """Numbers of rows by their kind, such as "empty row", with the place of the first of each."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int | str] = {}

    def add(self, kind: str, place: int | str) -> None:
        self._counts[kind] += 1
        self._first.setdefault(kind, place)

    def describe(self, unit: str) -> str:
        """Such as "2 empty rows (from line 4), 1 total (line 9)". A kind has `{s}` for a plural."""
        parts = []
        for kind, count in self._counts.items():
            where = place_name(self._first[kind], unit)
            if count == 1:
                parts.append(f"1 {kind.format(s='')} ({where})")
            else:
                parts.append(f"{count:,} {kind.format(s='s')} (from {where})")
        return ", ".join(parts)


class DataCounts:
    """Every row of a source is counted in `texts` or in `passed_over`."""

    def __init__(self) -> None:
        self.texts = 0
        self.has_text = False
        self.labels: Counter[Label] = Counter()
        self.rejected: set[str] = set()
        self.passed_over = RowCounts()
        self.unusual = RowCounts()

    def describe(self, table: Table, columns: Columns, class_names: Sequence[str]) -> list[str]:
        """A line on what was read, and then the details."""
        plural = "" if self.texts == 1 else "s"
        layout = f"the {'pair' if columns.is_pair else 'text'} is {_named(columns, columns.texts)}"
        if columns.label is not None:
            layout += f", and the label is {_named(columns, [columns.label])}"
        lines = [f"Read {self.texts:,} text{plural} from {table.name}: {table.layout or layout}."]
        if self.labels:
            lines.append(f"Labels: {self._listed_labels(class_names)}.")
        else:
            lines.append("No labels were read.")
        if unusual := self.unusual.describe(table.unit):
            lines.append(f"Among the texts: {unusual}.")
        if passed_over := self.passed_over.describe(table.unit):
            lines.append(f"Passed over: {passed_over}.")
        if columns.unread:
            lines.append(f"Not read: {_named(columns, columns.unread)}.")
        return [*lines, *table.remarks]

    def _listed_labels(self, class_names: Sequence[str]) -> str:
        counts: Counter[str] = Counter()
        shown: dict[str, str] = {}
        names: dict[Label, str] = dict(enumerate(class_names))
        for label, count in self.labels.items():
            key = label_key(label)
            counts[key] += count
            spelling = f"{label} = {names[label]}" if label in names else str(label)
            shown.setdefault(key, excerpt(" ".join(spelling.split())))
        parts = [f"{shown[key]} ({count:,})" for key, count in counts.most_common(_LABELS_SHOWN)]
        if len(counts) > _LABELS_SHOWN:
            parts.append(f"and {len(counts) - _LABELS_SHOWN:,} more")
        return ", ".join(parts)


def _named(columns: Columns, chosen: Sequence[int]) -> str:
    plural = "" if len(chosen) == 1 else "s"
    return f"column{plural} {column_titles(columns.header, chosen, ', ')}"
