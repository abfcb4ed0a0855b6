"""A synonym table's file: finding its format, reading it, and writing one."""

import csv
import io
import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.errors import InputError, excerpt, nearest
from ..support.files.writing import write_output
from ..support.limits import MAX_TABLE_BYTES
from ..tabular.decoding import checked_encoding, detect_encoding, read_lines
from ..tabular.unpacking import open_bytes
from ..tabular.workbooks import is_workbook
from ..threat.table import SynonymTable
from . import sheets, thesauri
from .entries import Reading
from .json_entries import json_table, word_entry

_LINE_READERS = {
    "solr": thesauri.solr_entries,
    "openthesaurus": thesauri.openthesaurus_entries,
    "mythes": thesauri.mythes_entries,
    "ppdb": thesauri.ppdb_entries,
    "groups": thesauri.group_entries,
    "lists": thesauri.list_entries,
    "pairs": sheets.pair_entries,
    "spaces": sheets.spaced_entries,
}
FORMATS = ("json", "jsonl", "csv", "tsv", "xlsx", "rows", "indexed", *_LINE_READERS)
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
    table_format = None if table_format is None else str(table_format).strip().lower()
    if table_format is not None and table_format not in FORMATS:
        raise InputError(
            f"There is no table format {excerpt(table_format)}. {nearest(table_format, FORMATS)} "
            f"--table-format takes {', '.join(FORMATS)}."
        )
    reading = Reading(name, skip_phrases)
    if is_workbook(path, name) or table_format == "xlsx":
        if table_format not in (None, "xlsx", *sheets.INDEXED):
            raise InputError(f"{name} is a workbook. Save it as text to read it as {table_format}.")
        table = reading.table(sheets.workbook_entries(path, reading, table_format))
    else:
        table = _text_table(path, encoding, table_format, reading)
    if reading.layout and not quiet:
        note(reading.account(table))
    return table


def table_from_pairs(
    pairs: Iterable[tuple[str, Any]], name: str, skip_phrases: bool = False
) -> SynonymTable:
    """The table of a mapping's items, checked as those of a JSON object are."""
    reading = Reading(name, skip_phrases)
    table = reading.table(word_entry(None, word, value, reading) for word, value in pairs)
    if omissions := reading.omissions():
        note(" ".join([f"Read {name}.", *omissions]))
    return table


def _text_table(
    path: Path, given: str | None, table_format: str | None, reading: Reading
) -> SynonymTable:
    cells = _count_cells(path, reading)
    given = thesauri.mythes_encoding(path) or (given and checked_encoding(given))
    encoding = detect_encoding(path, given, has_option=True, strict=True)
    if not encoding.startswith("utf-8"):
        reading.remark(f"The encoding is {encoding}.")
    if table_format in ("json", "jsonl") or (not table_format and _is_json(path, encoding)):
        as_lines = bool(re.search(r"\b(jsonl|ndjson)\b", table_format or path.name.lower()))
        text = "".join(read_lines(path, encoding, pieces=True))
        return json_table(text, path, reading, as_lines=as_lines)
    reading.check_items(cells)
    chosen = table_format or _format(path, encoding)
    if reader := _LINE_READERS.get(chosen):
        # A word of a MyThes file may begin with #, and its meanings follow it.
        lines = thesauri.content_lines(path, encoding, comments=chosen == "mythes")
        return reading.table(reader(lines, reading))
    return reading.table(sheets.delimited_entries(path, encoding, reading, table_format))


def _is_json(path: Path, encoding: str) -> bool:
    pieces = read_lines(path, encoding, pieces=True)
    start = next((piece.lstrip() for piece in pieces if piece.strip()), "")
    is_ppdb = re.match(r'\[[^\s"]*\]\s*\|\|\|', start)
    return ".json" in path.name.lower() or (start.startswith(("{", "[")) and not is_ppdb)


def _count_cells(path: Path, reading: Reading) -> int:
    """About how many the file has, so that too large a one is refused before it is parsed."""
    lines = marks = spaces = 0
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES):
            if file.tell() > MAX_TABLE_BYTES:
                raise InputError(
                    f"{reading.name} is larger, once unpacked, than the limit of "
                    f"{MAX_TABLE_BYTES // 10**6} MB for a synonym table. Keep only the entries "
                    "for the words of your data."
                )
            lines += max(block.count(b"\n"), block.count(b"\r"))
            marks += sum(map(block.count, b",;|\t")) - 2 * block.count(b"|||")
            spaces += block.count(b" ")
    return lines + (spaces if 2 * marks < lines else marks)


def _format(path: Path, encoding: str) -> str:
    """The format of a text file. A reader refuses each line that does not fit its format."""
    top = [line for _, line in islice(thesauri.content_lines(path, encoding), _SAMPLE_LINES)]
    if thesauri.is_mythes(top):
        return "mythes"
    title = f"{path.name} {next(read_lines(path, encoding), '')}"
    if "openthesaurus" in title.lower() and any(";" in line for line in top):
        return "openthesaurus"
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
        if any(map(str.isdigit, word)):
            writer.writerows((word, synonym) for synonym in synonyms)  # Nor for a numbered row.
        elif synonyms:
            writer.writerow(row)
    return text.getvalue()
