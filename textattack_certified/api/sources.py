"""The forms in which the public functions take paths, data and labels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from ..labels import Label


class IndexedRows(Protocol):
    """A data set that gives its rows by number, as TextAttack's do."""

    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> Any: ...


PathLike = str | os.PathLike[str]
# A list, a pandas frame and a `datasets` data set are all iterable.
DataSource = PathLike | Iterable[object] | IndexedRows
# By name, or by number from 1.
Column = str | int
LabelMap = str | Sequence[str] | Mapping[Label, Label | None]
