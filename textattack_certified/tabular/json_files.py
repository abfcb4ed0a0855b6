"""JSON Lines, which are read a line at a time, and JSON documents, which are read whole."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..support.errors import InputError
from ..support.limits import MAX_JSON_CHARACTERS
from .decoding import TextFile
from .rows import Row, Table, table_of_columns, table_of_items

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_VALUE_START = re.compile(r"[^\s,\ufeff]")
# A list that was edited by hand may have a comma after its last record.
_LAST_COMMA = re.compile(r",(?=\s*\]\s*\Z)")
_PLAIN_DECODER = json.JSONDecoder()


def json_values(
    file: TextFile, decoder: json.JSONDecoder = _PLAIN_DECODER
) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in a file, each with the line that it starts on."""
    lines = file.lines(MAX_JSON_CHARACTERS)
    for number, line in enumerate(lines, 1):
        try:
            if not line.isspace():
                yield number, decoder.decode(line)
        except (ValueError, RecursionError):
            rest = _joined(chain([line], lines), f"{file.name}, line {number}")
            yield from _values_in(rest, number, file.name, decoder)


def _joined(lines: Iterable[str], where: str) -> str:
    text = io.StringIO(newline=None)  # Every line then ends in LF.
    for line in lines:
        text.write(line)
        if text.tell() > MAX_JSON_CHARACTERS:
            raise InputError(
                f"{where} is not one JSON value, and the rest of the file is past the limit of "
                f"{MAX_JSON_CHARACTERS:,} characters for one. Put one record on each line."
            )
    return _LAST_COMMA.sub(" ", text.getvalue())


def _values_in(
    text: str, line: int, name: str, decoder: json.JSONDecoder
) -> Iterator[tuple[int, Any]]:
    """`text` is the part of a file that begins on this `line`."""
    start = end = 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            problem = "it is nested too deeply, or a number is too long"
            if isinstance(error, json.JSONDecodeError):
                before = text[start : error.pos]
                last = line + before.count("\n")
                problem = f"{error.msg.removesuffix(' at')} at line {last}, column {error.colno}"
                line += before.rstrip().count("\n")  # What is missing belongs after the last token.
            raise InputError(
                f"{name}, line {line}: this is not valid JSON ({problem}). Correct it."
            ) from None
        yield line, value


def json_table(
    file: TextFile, is_record: Callable[[dict[str, Any]], bool], keys: Sequence[str] | None = None
) -> Table:
    """A list of records, one record on each line, or one object that holds the whole table.

    `is_record` tells a file of one record from such an object. `keys` are as for `table_of_items`.
    """
    top = [value for _, value in islice(json_values(file), 2)]
    whole = top[0] if len(top) == 1 else None
    if isinstance(whole, list):
        return table_of_items(file.name, lambda: enumerate(whole, 1), "record", keys)
    may_be_table = isinstance(whole, dict) and whole and not is_record(whole)
    table = _table_in_object(top[0], file.name) if may_be_table else None
    return table or table_of_items(file.name, lambda: json_values(file), "line", keys)


def _table_in_object(content: dict[str, Any], name: str) -> Table | None:
    """One object that holds a whole table, in the shapes that pandas and web services write."""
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
