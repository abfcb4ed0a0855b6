"""From whatever a user passes as data to a table."""

import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import IO, Any

from ..support.errors import InputError, excerpt
from ..tabular.objects import hub_table, object_table, script_table
from ..tabular.rows import Table, table_of_items
from . import demo
from .annotations import flattened
from .benchmarks import benchmark_file, is_benchmark
from .files import file_table
from .options import ReadOptions


def open_source(source: Any, options: ReadOptions) -> Table:
    return flattened(_table_of(source, options), options)


def _table_of(source: Any, options: ReadOptions) -> Table:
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
    if os.path.isfile(path) or os.path.isdir(path):
        return file_table(path, name, options)
    if os.path.exists(path):
        with path.open("rb") as pipe:
            return _stream_table(pipe, name, options)
    if name.startswith("hf:"):
        return hub_table(name)
    if name in demo.SIZES:
        return table_of_items(name, lambda: enumerate(demo.demo_rows(name)), "row")
    if is_benchmark(name):
        return file_table(benchmark_file(name), name, options, keys=["text", "label"])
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
    table = file_table(copy, name, options)
    weakref.finalize(table.rows, folder.cleanup)
    return table
