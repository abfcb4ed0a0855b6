"""A synonym table's file: finding its format, reading it, and writing one."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.decoding import checked_encoding, detect_encoding, read_lines
from ..support.errors import InputError, excerpt, nearest
from ..support.files import write_output
from ..support.limits import MAX_SYNONYMS
from ..support.unpacking import open_bytes
from ..support.workbooks import is_workbook
from . import table_sheets as sheets
from . import table_thesauri as thesauri
from .table import SynonymTable
from .table_entries import LIST_SEPARATORS, Entry, Reading
from .table_json import json_table, word_entry

_LINE_READERS = {
    "solr": thesauri.solr_entries,
    "mythes": thesauri.mythes_entries,
    "ppdb": thesauri.ppdb_entries,
    "groups": thesauri.group_entries,
    "lists": thesauri.list_entries,
    "pairs": sheets.pair_entries,
    "spaces": sheets.spaced_entries,
}
# Whether a format of rows begins with an index. For the other formats, the rows show it.
_INDEXED = {"rows": False, "indexed": True}
FORMATS = ("json", "jsonl", "csv", "tsv", "xlsx", *_INDEXED, *_LINE_READERS)
_SOLR_RULE = re.compile(r"[^\t]+\t*=>")
_SAMPLE_LINES = 200
_BLOCK_BYTES = 1 << 20
_EXPORTED_HEADER = ("word", "synonyms")


def read_table(
    path: Path,
    name: str,
    *,
    table_format: str | None = None,
    skip_phrases: bool = False,
    encoding: str | None = None,
    quiet: bool = False,
) -> SynonymTable:
    """Every entry of a file is in the table, or is counted in a note, or refuses the file.

    The options are those of `load_table`. `quiet` leaves out the note on how the file was read,
    which a table that this package stored does not have either.
    """
    table_format = _checked_format(table_format)
    reading = Reading(name, skip_phrases)
    if is_workbook(path, name) or table_format == "xlsx":
        if table_format not in (None, "xlsx", *_INDEXED):
            raise InputError(f"{name} is a workbook. Save it as text to read it as {table_format}.")
        indexed = _INDEXED.get(table_format or "")
        table = reading.table(sheets.workbook_entries(path, reading, indexed))
    else:
        encoding = _encoding(path, encoding, reading)
        if not encoding.startswith("utf-8"):
            reading.remark(f"The encoding is {encoding}.")
        table = _text_table(path, encoding, table_format, reading)
    if reading.layout and not quiet:
        note(reading.account(table))
    return table


def table_from_pairs(
    pairs: Iterable[tuple[str, Any]], name: str, skip_phrases: bool = False
) -> SynonymTable:
    """The table of a mapping's items, checked as those of a JSON object are."""
    reading = Reading(name, skip_phrases)
    table = reading.table(
        word_entry(f"key {excerpt(word)}", word, value, reading) for word, value in pairs
    )
    if omissions := reading.omissions():
        note(" ".join([f"Read {name}.", *omissions]))
    return table


def _checked_format(name: str | None) -> str | None:
    if name is None:
        return None
    chosen = str(name).strip().lower()
    if chosen not in FORMATS:
        raise InputError(
            f"There is no table format {excerpt(name)}. {nearest(chosen, FORMATS)} "
            f"--table-format takes {', '.join(FORMATS)}."
        )
    return chosen


def _encoding(path: Path, given: str | None, reading: Reading) -> str:
    """The encoding of a text file that is within the limit on size."""
    with open_bytes(path) as file:
        while file.read(_BLOCK_BYTES):
            reading.check_bytes(file.tell())
    given = thesauri.mythes_encoding(path) or (given and checked_encoding(given))
    return detect_encoding(path, given, has_option=True, strict=True)


def _text_table(
    path: Path, encoding: str, table_format: str | None, reading: Reading
) -> SynonymTable:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if table_format in ("json", "jsonl") or (not table_format and _is_json(path, encoding)):
        named_lines = table_format is None and bool({".jsonl", ".ndjson"} & set(suffixes))
        text = "".join(read_lines(path, encoding, pieces=True))
        return json_table(text, path, reading, as_lines=named_lines or table_format == "jsonl")
    _check_separators(path, reading)
    return reading.table(_entries(path, encoding, table_format or _format(path, encoding), reading))


def _is_json(path: Path, encoding: str) -> bool:
    pieces = read_lines(path, encoding, pieces=True)
    start = next((piece.lstrip() for piece in pieces if piece.strip()), "")
    is_ppdb = re.match(r'\[[^\s"]*\]\s*\|\|\|', start)
    return ".json" in path.name.lower() or (start.startswith(("{", "[")) and not is_ppdb)


def _check_separators(path: Path, reading: Reading) -> None:
    """Refuse a file of too many cells before any is parsed."""
    lines = 0
    marks = 0
    spaces = 0
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES):
            lines += max(block.count(b"\n"), block.count(b"\r"))
            marks += sum(map(block.count, b",;|\t")) - 2 * block.count(b"|||")
            spaces += block.count(b" ")
    are_spaces_separators = 2 * marks < lines
    reading.check_items(lines + (spaces if are_spaces_separators else marks))


def _format(path: Path, encoding: str) -> str:
    """The format of a text file. A reader refuses each line that does not fit its format."""
    top = [line for _, line in islice(thesauri.content_lines(path, encoding), _SAMPLE_LINES)]
    if thesauri.is_mythes(top):
        return "mythes"
    if 2 * sum("|||" in line.strip("|") for line in top) > len(top):
        return "ppdb"
    has_separator = False
    for _, line in thesauri.content_lines(path, encoding):
        if _SOLR_RULE.match(line):
            return "solr"
        has_separator = has_separator or any(mark in line for mark in ",;|\t")
    if 2 * sum(bool(thesauri.LIST_LINE.fullmatch(line)) for line in top) > len(top):
        return "lists"
    return "csv" if has_separator else "pairs"


def _entries(path: Path, encoding: str, table_format: str, reading: Reading) -> Iterator[Entry]:
    if reader := _LINE_READERS.get(table_format):
        # A word of a MyThes file may begin with #, and its meanings follow it.
        lines = thesauri.content_lines(path, encoding, comments=table_format == "mythes")
        return reader(_not_too_long(lines, reading), reading)
    return sheets.delimited_entries(path, encoding, reading, _INDEXED.get(table_format))


def _not_too_long(lines: thesauri.Lines, reading: Reading) -> thesauri.Lines:
    for place, line in lines:
        if len(line) > MAX_SYNONYMS:
            reading.check_line(place, sum(map(line.count, LIST_SEPARATORS + " ")))
        yield place, line


def export_table(table: SynonymTable, path: Path) -> None:
    """A plain word-to-synonyms file, unless the table holds more than such a file can say."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        is_bare = table.is_plain and not table.phrases_left_out
        content = dict(table.synonyms) if is_bare else table.to_json()
        write_output(path, json.dumps(content, ensure_ascii=False) + "\n")
    elif not table.is_plain:
        raise InputError(
            "Export to a .json file: only JSON can record a table's exact spellings and the words "
            "that it does not cover."
        )
    elif suffix in (".tsv", ".csv"):
        write_output(path, _as_rows(table, "\t" if suffix == ".tsv" else ","))
        if table.phrases_left_out:
            note(f"{path} does not record that phrases were left out. A .json file does.")
    else:
        raise InputError("Export to a .json, .tsv or .csv file.")


def _as_rows(table: SynonymTable, separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(_EXPORTED_HEADER)  # So that no entry can be taken for a header.
    for word, synonyms in table.synonyms.items():
        row = (word, *synonyms)
        if row == _EXPORTED_HEADER:
            row += synonyms  # Nor for a repeat of the header.
        if word.isdecimal():
            writer.writerows((word, synonym) for synonym in synonyms)  # Nor for a numbered row.
        elif synonyms:
            writer.writerow(row)
    return text.getvalue()
