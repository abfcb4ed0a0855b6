"""Python objects as tables: lists, pandas frames, `datasets` and TextAttack data sets."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..support.errors import InputError, brief, excerpt
from ..support.pairs import FIRST, SECOND
from ..support.user_code import run_file
from .rows import Row, Table, table_of_columns, table_of_items

_COLON_OUTSIDE_BRACKETS = re.compile(r":(?![^\[]*\])")


def _is_instance(value: Any, module: str, *names: str) -> bool:
    """`isinstance` without the import: a module that is not loaded has made no objects."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, n) for n in names))


def object_table(source: Any, name: str = "the data") -> Table:
    """Any data that is passed in Python, and not by its name."""
    if _is_instance(source, "pandas", "DataFrame"):
        frame = source.astype(object).where(source.notna(), None)

        def rows() -> Iterator[Row]:
            return map(Row._make, enumerate(frame.itertuples(index=False, name=None)))

        return Table(name, rows, list(map(str, frame.columns)), "row", typed=True)
    if _is_instance(source, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"The data set has the splits {', '.join(source)}. Pass one of them.")
    if _is_instance(source, "datasets", "Dataset", "IterableDataset"):
        return _datasets_table(source, name)
    if _is_instance(source, "textattack.datasets", "Dataset"):
        return _textattack_table(source, name)
    if isinstance(source, Mapping):
        return table_of_columns(name, source, "row", first=0)
    if not isinstance(source, Iterable) or isinstance(source, str | bytes):
        raise InputError(
            f"Cannot read texts from a {type(source).__name__}. Pass a path, a list of texts "
            "or of (text, label) pairs, a pandas frame or a data set."
        )
    items = source.tolist() if hasattr(source, "tolist") else list(source)
    if items and all(map(_has_two, items)):
        if all(_has_two(texts) and isinstance(texts[0], str) for texts, _ in items):
            flat = [(*texts, label) for texts, label in items]
            table = table_of_items(name, lambda: enumerate(flat), "row", [FIRST, SECOND, "label"])
            return replace(table, has_pairs=True)
        order = ["text", "label"] if isinstance(items[0][0], str) else ["label", "text"]
        return table_of_items(name, lambda: enumerate(items), "row", order)
    return table_of_items(name, lambda: enumerate(items), "row")


def _has_two(item: object) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2


def _datasets_table(dataset: Any, name: str) -> Table:
    features = dataset.features or {}
    table = table_of_items(name, lambda: enumerate(dataset), "row", list(features) or None)
    table.class_names = {
        column: feature.names for column, feature in features.items() if hasattr(feature, "names")
    }
    return table


def _textattack_table(dataset: Any, name: str) -> Table:
    try:
        pairs = [dataset[index] for index in range(len(dataset))]
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"TextAttack cannot read {name} ({brief(error)}). Give it (text, label) pairs, and a "
            "label_map, if it has one, with every label."
        ) from None
    items = [{**inputs, "label": label} for inputs, label in pairs]
    table = table_of_items(name, lambda: enumerate(items), "row")
    table.class_names = {"label": _textattack_class_names(dataset)}
    table.has_pairs = bool(pairs) and len(pairs[0][0]) == 2
    return table


def _textattack_class_names(dataset: Any) -> list[str]:
    """The name of each label that the data set gives, that is, after its `label_map`.

    TextAttack stores `[names[new] for new in label_map.values()]`, which is in the order of the new
    labels only for some maps. So the names that it was given are recovered first.
    """
    stored = list(getattr(dataset, "label_names", None) or ())
    label_map = getattr(dataset, "label_map", None)
    if not stored or not label_map:
        return stored
    numbers = set(range(len(label_map)))
    if set(label_map.values()) != numbers:
        return []  # Classes were merged or dropped, so the names no longer describe them.
    given = dict(zip(label_map.values(), stored, strict=False))
    if set(label_map) == numbers:  # The classes were renumbered, and each keeps its name.
        given = {new: given[old] for old, new in label_map.items()}
    return [given[number] for number in sorted(numbers)]


def script_table(path: Path, variable: str, name: str) -> Table:
    """The data set that a Python file defines, as for `textattack attack --dataset-from-file`."""
    defined = run_file(path)
    if variable not in defined:
        raise InputError(
            f"{path} defines no {excerpt(variable)}. Assign the data set to that name, or give "
            f"another as {path}^NAME."
        )
    return object_table(defined[variable], name)


def hub_table(source: str) -> Table:
    """`hf:NAME:SPLIT` or `hf:NAME:CONFIG:SPLIT`, where a split may be a slice: `test[:100]`."""
    _, *parts = _COLON_OUTSIDE_BRACKETS.split(source)
    if len(parts) not in (2, 3) or not all(parts):
        raise InputError(f"Write {source} as hf:NAME:SPLIT or hf:NAME:CONFIG:SPLIT.")
    import datasets

    try:
        dataset = datasets.load_dataset(*parts[:-1], split=parts[-1])
    except Exception as error:  # The library raises many unrelated types.
        raise InputError(
            f"Could not load {source} ({brief(error)}). Check the name, the split and the network, "
            "or save the data as a file and give its path, which needs no download."
        ) from None
    return _datasets_table(dataset, source)
