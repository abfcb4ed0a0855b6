"""A file or a folder as a table. The format goes by the content first, and then by the suffix."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..labels import whole_number
from ..support.errors import InputError, brief
from ..support.limits import MAX_TEXT_CHARACTERS
from ..tabular import delimited
from ..tabular.decoding import detect_encoding, read_lines
from ..tabular.json_files import is_json, json_table
from ..tabular.rows import SAMPLE_ROWS, Row, Table
from ..tabular.unpacking import COMPRESSED_SUFFIXES, check_unpacked_size, open_bytes
from ..tabular.workbooks import is_workbook
from .headers import count_names
from .names import is_text_name
from .options import ReadOptions
from .text_files import LINE_COLUMN, LineFile, are_labels
from .workbooks import workbook_table

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_HIDDEN = re.compile(r"(^|[/\\])(\.|__MACOSX|Thumbs\.db|desktop\.ini)")
_NO_SEPARATOR = "\x1f"


def file_table(
    path: Path, name: str, options: ReadOptions, keys: Sequence[str] | None = None
) -> Table:
    """`keys` are those of a JSON file's records, where they are known without reading it."""
    if path.is_dir():
        return _folder(path, options)
    table = _table_by_format(path, name, options, keys)
    table.path = path
    return table


def _table_by_format(
    path: Path, name: str, options: ReadOptions, keys: Sequence[str] | None
) -> Table:
    with open_bytes(path) as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return _parquet(path, name)
    if is_workbook(path, name):
        return workbook_table(path, name, options)

    encoding = detect_encoding(path, options.encoding, has_option=True)
    unpacked = Path(path.stem) if path.suffix.lower() in COMPRESSED_SUFFIXES else path
    suffix = unpacked.suffix.lower()
    if suffix in _JSON_SUFFIXES or (suffix not in _TABLE_SUFFIXES and is_json(path, encoding)):
        table = json_table(path, encoding, name, is_text_name, keys)
    else:
        table = _text_table(path, encoding, name, suffix, options)
    table.reads_text = keys is None
    if not encoding.startswith("utf-8"):
        table.remarks.append(f"The encoding is {encoding}.")
    return table


def _text_table(path: Path, encoding: str, name: str, suffix: str, options: ReadOptions) -> Table:
    """Delimited columns, lines with a label at one end, or lines that are each one text."""

    def is_header(cells: list[str]) -> bool:
        return count_names(cells, options) > 0

    def split_by(dialect: delimited.Dialect) -> Table:
        def rows() -> Iterator[Row]:
            for line, cells in delimited.records(path, encoding, dialect):
                yield Row(line, list(map(delimited.unguarded, cells)))

        return Table(name, rows)

    filled = (line.strip() for line in read_lines(path, encoding) if line.strip()[:1] not in "%")
    if next(filled, "").lower().split()[:1] == ["@relation"]:
        raise InputError(f"{name} is in Weka's ARFF format, which is not read. Save it as CSV.")
    dialect, score = delimited.sniff(path, encoding, is_header)
    named_as_table = suffix in _TABLE_SUFFIXES
    if score > (1 if named_as_table else 1.5):  # It has a header.
        return split_by(dialect)

    lines = LineFile(path, encoding, name, options)
    if options.text_columns == [LINE_COLUMN]:
        return lines.whole_lines()
    if table := lines.marked():
        return table
    if named_as_table:
        one_column = split_by(delimited.Dialect(_NO_SEPARATOR, quoted=suffix == ".csv"))
        first_line = next(read_lines(path, encoding), "")
        if is_header([first_line.strip().strip('"')]):
            return one_column
        if score >= 0.5 and (dialect.separator == "\t" or not lines.begins_with_labels()):
            return split_by(dialect)
        return lines.labelled() or one_column
    if score == 1 and _is_table(split_by(dialect), dialect, options):
        return split_by(dialect)
    return lines.labelled() or lines.whole_lines()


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
        None not in map(whole_number, cells) or are_labels(cells, separator, options)
        for cells in ([row[column] for row in rows] for column in chosen)
    )


def _folder(folder: Path, options: ReadOptions) -> Table:
    def visible(paths: Iterator[Path]) -> list[Path]:
        return sorted(path for path in paths if not _HIDDEN.search(str(path.relative_to(folder))))

    classes = [path for path in visible(folder.iterdir()) if path.is_dir()]
    if not classes:
        raise InputError(
            f"{folder} has no folders in it. Give a file, or a folder that holds one folder of "
            "text files for each class."
        )
    remarks = []
    if loose := [path.name for path in visible(folder.iterdir()) if path.is_file()]:
        remarks.append(f"Not read: {len(loose)} in no class's folder, such as {loose[0]}.")

    def text_of(path: Path) -> str:
        encoding = detect_encoding(path, options.encoding, has_option=True)
        # No line is empty, so this many make a text that is past its limit.
        lines = islice(read_lines(path, encoding), MAX_TEXT_CHARACTERS + 1)
        return "".join(lines).rstrip("\r\n")

    def rows() -> Iterator[Row]:
        for group in classes:
            for path in visible(group.rglob("*")):
                if path.is_file():
                    yield Row(str(path), [text_of(path), group.name])

    layout = "each file is a text, and its folder is the label"
    return Table(
        str(folder), rows, ["text", "label"], layout=layout, remarks=remarks, reads_text=True
    )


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
