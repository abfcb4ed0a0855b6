"""Python objects as tables: lists, pandas frames, `datasets` and TextAttack data sets."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..support.errors import InputError, brief
from .rows import Row, Table, table_of_items

_NAME = "the data"


def _is_instance(value: Any, module: str, *names: str) -> bool:
    """`isinstance` without the import: a module that is not loaded has made no objects."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, n) for n in names))


def object_table(source: Any) -> Table:
    if _is_instance(source, "pandas", "DataFrame"):
        frame = source.astype(object).where(source.notna(), None)

        def rows() -> Iterator[Row]:
            return (Row(*pair) for pair in enumerate(frame.itertuples(index=False, name=None)))

        return Table(_NAME, rows, list(map(str, frame.columns)), "row", typed=True)
    if _is_instance(source, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"The data set has the splits {', '.join(source)}. Pass one of them.")
    if _is_instance(source, "datasets", "Dataset", "IterableDataset"):
        return _dataset_table(source, _NAME)
    if _is_instance(source, "textattack.datasets", "Dataset"):
        pairs = (source[i] for i in range(len(source)))
        items: list[Any] = [{**inputs, "label": label} for inputs, label in pairs]
    elif isinstance(source, Mapping):
        columns = list(source.values())
        if not all(isinstance(c, list | tuple) and len(c) == len(columns[0]) for c in columns):
            raise InputError(
                "A dictionary of data needs a list for each column, all of one length."
            )
        items = [dict(zip(source, cells, strict=True)) for cells in zip(*columns, strict=True)]
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        items = source.tolist() if hasattr(source, "tolist") else list(source)
        if items and all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
            order = ("text", "label") if isinstance(items[0][0], str) else ("label", "text")
            items = [dict(zip(order, item, strict=True)) for item in items]
    else:
        raise InputError(
            f"Cannot read texts from a {type(source).__name__}. Pass a path, a list of texts "
            "or of (text, label) pairs, a pandas frame or a data set."
        )
    return table_of_items(_NAME, lambda: enumerate(items), "row")


def _dataset_table(dataset: Any, name: str) -> Table:
    features = dataset.features or {}
    classes = [column for column, feature in features.items() if hasattr(feature, "names")]

    def items() -> Iterator[tuple[int, Any]]:
        for number, item in enumerate(dataset):
            # `datasets` marks a hidden label with -1.
            yield number, item | {column: None for column in classes if item[column] == -1}

    return table_of_items(name, items, "row")


def hub_table(source: str) -> Table:
    """`hf:NAME:SPLIT`, or `hf:NAME:CONFIG:SPLIT`."""
    _, *parts = source.split(":")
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
    return _dataset_table(dataset, source)
