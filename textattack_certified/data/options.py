"""The options that say how to read a data set, checked and in one form."""

from collections.abc import Mapping
from typing import Any

from ..labels import ChosenNumber, Label, label_key, number_if_whole, plain_value
from ..support.errors import InputError, excerpt
from ..tabular.decoding import checked_encoding


class ReadOptions:
    """See `Dataset` for the arguments.

    Attributes:
        text_columns: One entry for each time that the option was given. An entry may be `A,B`.
        is_pair: Whether those are a pair's columns, and are not to be joined.
        ignore_labels: Whether the label column was given as `none`. `label_column` is then None.
        label_map: The new label for the `label_key` of each old one.
        column_names: Every `plain_name` that the options may refer to.
    """

    def __init__(
        self,
        text_column: object,
        label_column: object,
        label_map: object,
        encoding: object,
        sheet: object,
        pair: object = None,
    ) -> None:
        self.is_pair = pair is not None
        if self.is_pair and text_column is not None:
            raise InputError("--pair and --text-column both name the texts. Leave out one.")
        self.text_columns = [str(column) for column in _as_list(text_column) + _as_list(pair)]
        label_column = _only_value(label_column, "--label-column")
        self.ignore_labels = label_column is not None and label_column.lower() == "none"
        self.label_column = None if self.ignore_labels else label_column
        self.label_map = _parse_label_map(label_map)
        encoding = _only_value(encoding, "--encoding")
        self.encoding = None if encoding is None else checked_encoding(encoding)
        self.sheet = _only_value(sheet, "--sheet")

        given = [*self.text_columns, *",".join(self.text_columns).split(","), self.label_column]
        self.column_names = {name for name in map(plain_name, given) if name and not name.isdigit()}


def plain_name(cell: object) -> str:
    """A name in lower case, with single spaces for underscores and other white space."""
    return " ".join(str("" if cell is None else cell).replace("_", " ").casefold().split())


def _as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _only_value(value: object, option: str) -> str | None:
    values = list(dict.fromkeys(map(str, _as_list(value))))
    if len(values) > 1:
        raise InputError(f"{option} takes one value, not {', '.join(values)}. Give it once.")
    return values[0] if values else None


def _parse_label_map(label_map: object) -> dict[str, Label | None]:
    pairs: list[tuple[Any, Any]] = []
    for given in _as_list(label_map):
        if isinstance(given, Mapping):
            pairs += given.items()
        else:
            pairs += [_parse_pair(part) for part in str(given).split(",") if part.strip()]

    parsed: dict[str, Label | None] = {}
    for old, new in pairs:
        new = plain_value(new)
        if not isinstance(new, Label | None):
            raise InputError(f"label_map renames {excerpt(old)} to {new}. Give a word or a number.")
        new = ChosenNumber(new) if new == -1 else new
        earlier = parsed.setdefault(label_key(plain_value(old)), new)
        if label_key(str(earlier)) != label_key(str(new)):
            raise InputError(
                f"--label-map renames {excerpt(old)} to both {excerpt(earlier)} and "
                f"{excerpt(new)}. Keep one."
            )
    return parsed


def _parse_pair(pair: str) -> tuple[str, Label | None]:
    old, _, new = pair.rpartition("=")
    if not old.strip():
        raise InputError(
            f"--label-map needs FROM=TO pairs, such as neg=0,pos=1, and not {excerpt(pair)}."
        )
    return old, number_if_whole(new) if new.strip() else None
