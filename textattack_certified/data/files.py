"""A file or a folder as a table. The format goes by the content first, and then by the suffix."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from ..labels import whole_number
from ..support import delimited
from ..support.console import note
from ..support.decoding import detect_encoding, open_bytes, read_lines
from ..support.errors import InputError, brief
from .json_files import json_table
from .rows import SAMPLE_ROWS, Row, Table

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")

IsHeader = Callable[[list[str]], bool]


def file_table(path: Path, name: str, is_header: IsHeader) -> Table:
    if path.is_dir():
        return _folder(path)
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet(path, name)
    if magic == b"PK\x03\x04":
        return _workbook(path, name)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{name} is an old or a locked Excel file. Save it as .xlsx or as CSV.")

    encoding = detect_encoding(path)
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".zip")).suffix
    if suffix in _JSON_SUFFIXES or (suffix not in _TABLE_SUFFIXES and _is_json(path, encoding)):
        return json_table(path, encoding, name)
    dialect, score = delimited.sniff(path, encoding, is_header)
    if suffix in _TABLE_SUFFIXES:
        if score < 0.5 or (score <= 1 and _has_lone_header(path, encoding, is_header)):
            dialect = delimited.Dialect("\x1f", quoted=suffix == ".csv")  # A single column.
    elif not _is_table(path, encoding, dialect, score):
        return _plain_lines(path, encoding, name)
    return Table(name, lambda: (Row(*pair) for pair in delimited.records(path, encoding, dialect)))


def _is_json(path: Path, encoding: str) -> bool:
    start = "".join(islice(read_lines(path, encoding, pieces=True), 5)).lstrip()
    if start[:1] == "[" and start[1:].lstrip()[:1] == "{":
        return True
    try:
        return isinstance(json.JSONDecoder().raw_decode(start)[0], dict)
    except (ValueError, RecursionError):
        return start[:1] == "{" and start[1:].lstrip()[:1] == '"'


def _has_lone_header(path: Path, encoding: str, is_header: IsHeader) -> bool:
    return is_header([next(read_lines(path, encoding), "").strip().strip('"')])


def _is_table(path: Path, encoding: str, dialect: delimited.Dialect, score: float) -> bool:
    """Prose has commas too: without a header or tabs, a table needs a column of whole numbers."""
    if score > 1.5 or (score == 1 and dialect.separator == "\t"):
        return True
    if score < 1:
        return False
    try:
        sample = islice(delimited.records(path, encoding, dialect), SAMPLE_ROWS)
        rows = [cells for _, cells in sample if any(cells)]
    except InputError:
        return False
    return any(all(whole_number(cells[end]) is not None for cells in rows) for end in (0, -1))


def _plain_lines(path: Path, encoding: str, name: str) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(read_lines(path, encoding), 1):
            yield Row(number, [line.rstrip("\r\n")])

    return Table(name, rows, ["text"])


def _folder(folder: Path) -> Table:
    def visible(paths: Iterator[Path]) -> list[Path]:
        hidden = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
        return sorted(
            path
            for path in paths
            if not any(part.startswith(hidden) for part in path.relative_to(folder).parts)
        )

    classes = [path for path in visible(folder.iterdir()) if path.is_dir()]
    if not classes:
        raise InputError(
            f"{folder} has no folders in it. Give a file, or a folder that holds one folder of "
            "text files for each class."
        )
    if loose := [path.name for path in visible(folder.iterdir()) if path.is_file()]:
        note(f"{folder}: {len(loose)} files such as {loose[0]} are in no class's folder; not read.")

    def rows() -> Iterator[Row]:
        for group in classes:
            for path in visible(group.rglob("*")):
                if path.is_file():
                    yield Row(str(path), ["".join(read_lines(path)).rstrip("\r\n"), group.name])

    return Table(str(folder), rows, ["text", "label"])


def _parquet(path: Path, name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    def read() -> Iterator[Any]:
        try:
            with open_bytes(path) as file:
                content = pyarrow.parquet.ParquetFile(file)
                yield content.schema_arrow.names
                for batch in content.iter_batches(batch_size=1024):
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"{name} is damaged ({brief(error)}). Write it again.") from None

    def rows() -> Iterator[Row]:
        return (Row(number, cells) for number, cells in enumerate(read()) if number)

    return Table(name, rows, next(read()), "row", typed=True)


def _workbook(path: Path, name: str) -> Table:
    import openpyxl

    def rows() -> Iterator[Row]:
        try:
            with open_bytes(path) as file:
                # Formulas stay as typed: a text that begins with = is stored as one.
                sheets = openpyxl.load_workbook(file, read_only=True).worksheets
                for sheet in sheets:
                    sheet.reset_dimensions()  # Some programs record too small a size.
                filled = [
                    s for s in sheets if s.sheet_state == "visible" and any(map(any, s.values))
                ]
                if len(filled) > 1:
                    raise InputError(
                        f"{name} has several sheets ({', '.join(s.title for s in filled)}). "
                        "Save the one with the texts as a file of its own."
                    )
                for number, cells in enumerate(filled[0].values if filled else (), 1):
                    yield Row(number, ["" if cell is None else cell for cell in cells])
        except (BadZipFile, KeyError, OSError, SyntaxError) as error:
            raise InputError(
                f"{name} is not a readable .xlsx workbook ({brief(error)}). Save it again."
            ) from None

    return Table(name, rows, unit="row")
