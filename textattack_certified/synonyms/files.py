"""A synonym table's file: finding its format, reading it, and writing one."""

import csv
import io
import json
import re
from collections import Counter
from itertools import islice
from pathlib import Path

from ..support.console import note
from ..support.errors import InputError, excerpt, nearest
from ..support.files.writing import write_output
from ..support.limits import MAX_TABLE_BYTES
from ..tabular.decoding import TextFile, checked_encoding
from ..tabular.files import open_file
from ..tabular.rows import SAMPLE_ROWS
from ..tabular.unpacking import open_bytes
from ..threats.table import SynonymTable
from . import sheets, thesauri
from .entries import Reading
from .json_entries import table_in_json

_LINE_FORMATS = {
    "solr": thesauri.solr_entries,
    "openthesaurus": thesauri.openthesaurus_entries,
    "mythes": thesauri.mythes_entries,
    "ppdb": thesauri.ppdb_entries,
    "groups": thesauri.group_entries,
    "lists": thesauri.list_entries,
    "pairs": sheets.pair_entries,
    "spaces": sheets.spaced_entries,
}
FORMATS = ("json", "jsonl", "csv", "tsv", "xlsx", "rows", "indexed", *_LINE_FORMATS)
_SOLR_RULE = re.compile(r"[^\t]+\t*=>")
# Any bracket but that of a PPDB category, such as `[JJ] |||`.
_JSON_START = re.compile(r'\{|\[(?![^\s"]*\]\s*\|\|\|)')
# What may set two cells or words apart.
_JSON_MARKS = (b"[", b"{", b"\\t", b"\\r", b"\\n")
_MARKS = (b",", b";", b"|", b"|||", b"\t", b" ", b"\r", b"\n", *_JSON_MARKS)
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
    marks = _count_marks(path, name)
    encoding = thesauri.mythes_encoding(path) or (encoding and checked_encoding(encoding))
    match open_file(path, name, encoding, strict=True, workbook_limit=MAX_TABLE_BYTES):
        case TextFile() as file if table_format != "xlsx":
            table = _table_in_text(file, table_format, marks, reading)
        case list(book) if table_format in (None, "xlsx", *sheets.INDEXED):
            table = reading.table(sheets.workbook_entries(book, reading, table_format))
        case _:
            raise InputError(
                f"{name} is not in the format {table_format or 'of a synonym table'}. Save it as "
                "text or as .xlsx, and leave out any --table-format that it does not have."
            )
    if reading.layout and not quiet:
        note(reading.account(table))
    return table


def _table_in_text(
    file: TextFile, table_format: str | None, marks: Counter[bytes], reading: Reading
) -> SynonymTable:
    """`marks` tell about how many cells there are, so that too many are refused before parsing."""
    reading.remarks |= dict.fromkeys(file.remarks)
    separators = marks[b","] + marks[b";"] + marks[b"|"]
    is_json = ".json" in file.path.name.lower() or _JSON_START.match(file.start())
    if table_format in ("json", "jsonl") or (not table_format and is_json):
        reading.check_items(separators + sum(marks[mark] for mark in _JSON_MARKS))
        as_lines = re.search(r"\b(jsonl|ndjson)\b", table_format or file.path.name.lower())
        return table_in_json(file, reading, as_lines=bool(as_lines))
    lines = max(marks[b"\n"], marks[b"\r"])
    separators += marks[b"\t"] - 2 * marks[b"|||"]
    reading.check_items(lines + (marks[b" "] if 2 * separators < lines else separators))
    chosen = table_format or _format(file)
    if parse := _LINE_FORMATS.get(chosen):
        # A word of a MyThes file may begin with #, and its meanings follow it.
        content = thesauri.content_lines(file, comments=chosen == "mythes")
        return reading.table(parse(content, reading))
    return reading.table(sheets.delimited_entries(file, reading, table_format))


def _count_marks(path: Path, name: str) -> Counter[bytes]:
    """How often a file has each of the `_MARKS`, if it is within the limit on its size."""
    marks: Counter[bytes] = Counter()
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES):
            if file.tell() > MAX_TABLE_BYTES:
                raise InputError(
                    f"{name} is larger, once unpacked, than the limit of "
                    f"{MAX_TABLE_BYTES // 10**6} MB for a synonym table. Keep only the entries "
                    "for the words of your data."
                )
            marks.update({mark: block.count(mark) for mark in _MARKS})
    return marks


def _format(file: TextFile) -> str:
    """The format of a text file. Each line that does not fit it is then refused."""
    top = [line for _, line in islice(thesauri.content_lines(file), SAMPLE_ROWS)]
    if thesauri.is_mythes(top):
        return "mythes"
    title = f"{file.path.name} {next(file.lines(), '')}"
    if "openthesaurus" in title.lower() and any(";" in line for line in top):
        return "openthesaurus"
    if 2 * sum("|||" in line.strip("|") for line in top) > len(top):
        return "ppdb"
    has_separator = False
    for _, line in thesauri.content_lines(file):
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
