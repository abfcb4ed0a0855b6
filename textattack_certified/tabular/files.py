"""A user's file as a Parquet table, a workbook or text. Its content says which, not its name."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.errors import InputError, brief
from ..support.limits import MAX_WORKBOOK_BYTES
from .decoding import TextFile, detect_encoding
from .rows import Row, Table
from .unpacking import check_unpacked_size, open_bytes
from .workbooks import Worksheet, is_workbook, read_sheets


def open_file(
    path: Path,
    name: str,
    encoding: str | None,
    *,
    strict: bool = False,
    workbook_limit: int = MAX_WORKBOOK_BYTES,
) -> Table | list[Worksheet] | TextFile:
    """`encoding` is the one that the user gave, and `strict` is as for `detect_encoding`."""
    with open_bytes(path) as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return _parquet(path, name)
    if is_workbook(path, name):
        return read_sheets(path, name, workbook_limit)
    return TextFile(path, name, detect_encoding(path, encoding, has_option=True, strict=strict))


def _parquet(path: Path, name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    def read() -> Iterator[Any]:
        """The schema, and then the rows."""
        with open_bytes(path) as file:
            try:
                content = pyarrow.parquet.ParquetFile(file)
                groups = map(content.metadata.row_group, range(content.num_row_groups))
                unpacked = sum(group.total_byte_size for group in groups)
                check_unpacked_size(path, unpacked, path.stat().st_size)
                yield content.schema_arrow
                for batch in content.iter_batches(batch_size=256):
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
            except (pyarrow.ArrowException, OSError) as error:
                raise InputError(f"{name} is damaged ({brief(error)}). Write it again.") from None

    def rows() -> Iterator[Row]:
        return map(Row._make, enumerate(islice(read(), 1, None), 1))

    schema = next(read())
    return Table(name, rows, schema.names, "row", typed=True, class_names=_class_names(schema))


def _class_names(schema: Any) -> dict[str, list[str]]:
    """The names that `datasets` stores in a Parquet file for its ClassLabel columns."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {column: kind["names"] for column, kind in features.items() if "names" in kind}
    except (KeyError, TypeError, ValueError):
        return {}
