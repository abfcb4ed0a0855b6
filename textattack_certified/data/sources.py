"""From whatever a user passes as data to a table."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from ..support.errors import InputError, excerpt
from ..support.limits import MAX_TEXT_CHARACTERS
from ..tabular.decoding import TextFile, detect_encoding
from ..tabular.files import open_file
from ..tabular.objects import hub_table, object_table, script_table
from ..tabular.rows import Row, Table, table_of_items
from ..tabular.workbooks import Worksheet
from . import demo
from .benchmarks import benchmark_file, is_benchmark
from .headers import HEADER_WITHIN, count_names
from .options import ReadOptions
from .text_files import text_table

_HIDDEN = re.compile(r"(^|[/\\])(\.|__MACOSX|Thumbs\.db|desktop\.ini)")


def open_source(source: object, options: ReadOptions) -> Table:
    """A path wins over a data set's name that is spelled the same."""
    if not isinstance(source, str | os.PathLike):
        return object_table(source)
    name = str(source)
    path = Path(source)
    script, _, variable = name.partition("^")
    if name == "-":
        return _stream_table(sys.stdin.buffer, "standard input", options)
    if script.lower().endswith(".py") and os.path.isfile(script):
        return script_table(Path(script), variable or "dataset", name)
    if os.path.isdir(path):
        return _folder_table(path, options)
    if os.path.isfile(path):
        return _file_table(path, name, options)
    if os.path.exists(path):
        with path.open("rb") as pipe:
            return _stream_table(pipe, name, options)
    if name.startswith("hf:"):
        return hub_table(name)
    if name in demo.SIZES:
        return table_of_items(name, lambda: enumerate(demo.demo_rows(name)), "row")
    if is_benchmark(name):
        return _file_table(benchmark_file(name), name, options, keys=["text", "label"])
    raise InputError(
        f"There is no file {excerpt(name, 200)}. Give the path of a file, a benchmark such as "
        "imdb:test, or hf:NAME:SPLIT."
    )


def _stream_table(stream: IO[bytes], name: str, options: ReadOptions) -> Table:
    """A pipe can be read only once, so it is copied to a file that lives as long as its rows."""
    folder = tempfile.TemporaryDirectory()
    copy = Path(folder.name, Path(name).name)
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    table = _file_table(copy, name, options)
    weakref.finalize(table.rows, folder.cleanup)
    return table


def _file_table(
    path: Path, name: str, options: ReadOptions, keys: Sequence[str] | None = None
) -> Table:
    """`keys` are those of a benchmark's records, which are known without reading its file."""
    match open_file(path, name, options.encoding):
        case TextFile() as file:
            table = text_table(file, options, keys)
            table.reads_text = keys is None
            table.remarks += file.remarks
        case list(sheets):
            table = _sheet_table(sheets, name, options)
        case Table() as table:
            pass
    table.path = path
    return table


def _sheet_table(sheets: Sequence[Worksheet], name: str, options: ReadOptions) -> Table:
    filled = [sheet for sheet in sheets if sheet.is_visible and sheet.is_filled]
    if options.sheet is not None:
        chosen = _given_sheet(sheets, options.sheet, name)
    else:
        chosen = _only_data_sheet(filled, name, options)
    table = Table(name, chosen.rows, unit="row")
    if others := [sheet for sheet in filled if sheet is not chosen]:
        table.remarks.append(f"The sheet is {excerpt(chosen.title)}. Not read: {_titles(others)}.")
    return table


def _given_sheet(sheets: Sequence[Worksheet], choice: str, name: str) -> Worksheet:
    for sheet in sheets:
        if sheet.title.strip().casefold() == choice.strip().casefold():
            return sheet
    if choice.isdecimal() and 1 <= int(choice) <= len(sheets):
        return sheets[int(choice) - 1]
    raise InputError(
        f"{name} has no sheet {excerpt(choice)}. Give --sheet one of {_titles(sheets)}, or a "
        "sheet's number."
    )


def _only_data_sheet(sheets: Sequence[Worksheet], name: str, options: ReadOptions) -> Worksheet:
    """The one sheet that is left when those with notes on the data are set aside."""
    if not sheets:
        raise InputError(f"{name} holds no texts. Check that it is the right file.")
    data = [sheet for sheet in sheets if not sheet.is_notes]
    top = islice(data[0].rows(), HEADER_WITHIN) if len(data) == 1 else ()
    if len(sheets) == 1 or any(count_names(row.cells, options) for row in top):
        return (data or sheets)[0]
    raise InputError(
        f"{name} has several sheets ({_titles(sheets)}). Pick the one with the texts with "
        "--sheet NAME."
    )


def _titles(sheets: Sequence[Worksheet]) -> str:
    return ", ".join(excerpt(sheet.title) for sheet in sheets)


def _folder_table(folder: Path, options: ReadOptions) -> Table:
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
        file = TextFile(path, str(path), detect_encoding(path, options.encoding, has_option=True))
        # No line is empty, so this many make a text that is past its limit.
        return "".join(islice(file.lines(), MAX_TEXT_CHARACTERS + 1)).rstrip("\r\n")

    def rows() -> Iterator[Row]:
        for group in classes:
            for path in visible(group.rglob("*")):
                if path.is_file():
                    yield Row(str(path), [text_of(path), group.name])

    layout = "each file is a text, and its folder is the label"
    return Table(
        str(folder), rows, ["text", "label"], layout=layout, remarks=remarks, reads_text=True
    )
