"""JSON and JSON Lines files, read a record at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..support.decoding import read_lines
from ..support.errors import InputError
from ..support.limits import MAX_LINE_CHARACTERS
from .rows import Row, Table, table_of_items

_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()


def json_table(path: Path, encoding: str, name: str) -> Table:
    opening = next((p for p in read_lines(path, encoding, pieces=True) if p.strip()), "").strip()
    if not opening.startswith("[") or _is_pair_line(path, encoding, opening):
        values = _values(path, encoding, name, in_array=False)
        first, second = next(values, None), next(values, None)
        if first and not second and (table := _whole_document(first[1], name)):
            return table
        return table_of_items(name, lambda: _values(path, encoding, name, in_array=False), "line")
    return table_of_items(name, lambda: _values(path, encoding, name, in_array=True), "line")


def _is_pair_line(path: Path, encoding: str, opening: str) -> bool:
    """Whether the file is JSON Lines of lists, and not one list."""
    if not opening.endswith("]"):
        return False
    filled = (piece for piece in read_lines(path, encoding, pieces=True) if piece.strip())
    next(filled)
    return next(filled, "").lstrip().startswith("[")


def _values(path: Path, encoding: str, name: str, in_array: bool) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in a file, or in its one array, with their lines."""
    pieces = read_lines(path, encoding, pieces=True)
    buffer, at, line, ended, opened = "", 0, 1, False, not in_array

    def refuse(problem: str, line: int) -> InputError:
        return InputError(f"{name}, line {line}: this is not valid JSON ({problem}). Correct it.")

    while True:
        gap = _GAP.match(buffer, at)
        assert gap is not None
        line, at = line + buffer.count("\n", at, gap.end()), gap.end()
        if at < len(buffer) and not opened:
            at, opened = at + 1, True
            continue
        if in_array and buffer.startswith("]", at):
            if buffer[at + 1 :].strip() or any(piece.strip() for piece in pieces):
                raise refuse("more follows the end of the list", line)
            return
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except (json.JSONDecodeError, RecursionError) as error:
            if ended and at == len(buffer) and not in_array:
                return
            problem, stop = getattr(error, "msg", "nested too deeply"), getattr(error, "pos", at)
            if ended or "\n" in buffer[stop:].rstrip():
                raise refuse(problem, line + buffer[at:stop].rstrip().count("\n")) from None
            if len(buffer) - at > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {line}: one record is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Save the data as JSON Lines."
                ) from None
            parts, wanted = [buffer[at:]], max(len(buffer) - at, 1 << 16)
            while wanted > 0 and not ended:
                parts.append(next(pieces, ""))
                wanted, ended = wanted - len(parts[-1]), not parts[-1]
            buffer, at = "".join(parts), 0
        else:
            yield line, value
            line, at = line + buffer.count("\n", at, end), end


def _whole_document(content: Any, name: str) -> Table | None:
    """One object that holds a whole table, in the shapes that pandas and web services write."""
    if not isinstance(content, dict) or not content:
        return None
    values = list(content.values())
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        rows = [Row(number, cells) for number, cells in enumerate(content["data"], 1)]
        return Table(name, lambda: iter(rows), list(map(str, content["columns"])), "record", True)
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
        items = lists[0]
    elif len(lists) == len(values):
        if len(set(map(len, lists))) > 1:
            raise InputError(f"{name}: its lists differ in length. Give each row every column.")
        items = [dict(zip(content, cells, strict=True)) for cells in zip(*lists, strict=True)]
    elif not all(isinstance(value, dict) for value in values):
        return None
    elif all(key.isdigit() for key in content):
        items = values
    else:
        keys = dict.fromkeys(key for column in values for key in column)
        items = [{column: cells.get(key) for column, cells in content.items()} for key in keys]
    return table_of_items(name, lambda: enumerate(items, 1), "record")
