"""JSON and JSON Lines files, read a record at a time."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.errors import InputError
from ..support.limits import MAX_LINE_CHARACTERS
from .decoding import read_lines
from .rows import Row, Table, table_of_columns, table_of_items

_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()
_LEAST_READ = 1 << 16


def is_json(path: Path, encoding: str) -> bool:
    """Whether a file begins as an object or a list of objects does."""
    start = "".join(islice(read_lines(path, encoding, pieces=True), 5))
    return re.match(r'\s*(\[\s*\{|\{\s*["}])', start) is not None


def json_table(
    path: Path,
    encoding: str,
    name: str,
    is_text_name: Callable[[str], bool],
    keys: Sequence[str] | None = None,
) -> Table:
    """A list of records, one record on each line, or one object that holds the whole table."""
    in_array = _is_one_array(path, encoding)

    def values() -> Iterator[tuple[int, Any]]:
        return _values(read_lines(path, encoding, pieces=True), name, in_array)

    if not in_array:
        first = list(islice(values(), 2))
        if len(first) == 1 and (table := _whole_document(first[0][1], name, is_text_name)):
            return table
    return table_of_items(name, values, "line", keys)


def _is_one_array(path: Path, encoding: str) -> bool:
    """JSON Lines of (text, label) pairs begin with a bracket too, but so does their next line."""
    stripped = map(str.strip, read_lines(path, encoding, pieces=True))
    filled = filter(None, stripped)
    first = next(filled, "")
    return first.startswith("[") and not (first.endswith("]") and next(filled, "").startswith("["))


def _values(pieces: Iterator[str], name: str, in_array: bool) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in a file, or in its one array, with their lines."""
    buffer = ""
    start = 0  # Where in the buffer the next value is looked for.
    line = 1
    awaits_bracket = in_array

    def refuse(problem: str, line: int) -> InputError:
        return InputError(f"{name}, line {line}: this is not valid JSON ({problem}). Correct it.")

    while True:
        gap = _GAP.match(buffer, start)
        assert gap is not None
        line += buffer.count("\n", start, gap.end())
        start = gap.end()
        if awaits_bracket and start < len(buffer):
            awaits_bracket = False
            start += 1
            continue
        if in_array and buffer.startswith("]", start):
            if buffer[start + 1 :].strip() or any(piece.strip() for piece in pieces):
                raise refuse("more follows the end of the list", line)
            return
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            # Either the value is wrong, or the buffer ends inside it.
            stop = getattr(error, "pos", start)
            is_wrong = "\n" in buffer[stop:].rstrip()
            more = "" if is_wrong else _read_more(pieces, len(buffer) - start, name, line)
            if more:
                buffer = buffer[start:] + more
                start = 0
            elif start == len(buffer) and not in_array:
                return
            else:
                problem = getattr(error, "msg", "it is nested too deeply, or a number is too long")
                raise refuse(problem, line + buffer[start:stop].rstrip().count("\n")) from None
        else:
            yield line, value
            line += buffer.count("\n", start, end)
            start = end


def _read_more(pieces: Iterator[str], unfinished: int, name: str, line: int) -> str:
    """As much again as the unfinished value has, so that a long one is parsed only a few times."""
    if unfinished > MAX_LINE_CHARACTERS:
        raise InputError(
            f"{name}, line {line}: one JSON value is longer than the limit of "
            f"{MAX_LINE_CHARACTERS:,} characters. Save the data as JSON Lines."
        )
    wanted = min(max(unfinished, _LEAST_READ), MAX_LINE_CHARACTERS + 1 - unfinished)
    parts = []
    while wanted > 0 and (piece := next(pieces, "")):
        parts.append(piece)
        wanted -= len(piece)
    return "".join(parts)


def _whole_document(content: Any, name: str, is_text_name: Callable[[str], bool]) -> Table | None:
    """One object that holds a whole table, in the shapes that pandas and web services write."""
    if not isinstance(content, dict) or not content:
        return None
    if any(is_text_name(key) and isinstance(value, str) for key, value in content.items()):
        return None  # It is a single record.
    if {"data", "annotations"} <= content.keys():
        return None  # It is a single task of Label Studio.
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        if not all(isinstance(cells, list) for cells in content["data"]):
            raise InputError(f"{name}: with 'columns', each row of 'data' must be a list.")
        rows = [Row(number, cells) for number, cells in enumerate(content["data"], 1)]
        header = list(map(str, content["columns"]))
        return Table(name, lambda: iter(rows), header, "record", typed=True)

    values = list(content.values())
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):  # {"data": [records]}
        items = lists[0]
    elif len(lists) == len(values):  # {column: [cells]}
        return table_of_columns(name, content, "record", first=1)
    elif not all(isinstance(value, dict) for value in values):
        return None
    elif all(key.isdigit() for key in content):  # {row: {column: cell}}
        items = values
    else:  # {column: {row: cell}}
        keys = dict.fromkeys(key for column in values for key in column)
        columns = {column: list(map(cells.get, keys)) for column, cells in content.items()}
        return table_of_columns(name, columns, "record", first=1)
    return table_of_items(name, lambda: enumerate(items, 1), "record")
