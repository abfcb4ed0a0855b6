"""Synonym tables in JSON and JSON Lines: objects of words, records and pairs."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.files import check_version, damaged
from ..support.limits import MAX_JSON_CHARACTERS
from ..tabular.decoding import TextFile
from ..tabular.json_files import json_values
from ..threats.table import FORMAT_VERSION, SynonymTable
from .entries import Entry, Reading, listed, table_of_answers, trimmed
from .headers import field_name, parse_header

_KEY = re.compile(r'"([^"]*+)"\s*+:')
_RECORD = '{"word": "good", "synonyms": ["fine", "nice"]}'
# An object with more keys than this is not a record, whatever the keys are.
_MOST_FIELDS = 1000


class _Object(list[tuple[str, Any]]):
    """A JSON object that keeps repeated keys: a later one must not hide an earlier one's swaps."""


def table_in_json(file: TextFile, reading: Reading, *, as_lines: bool) -> SynonymTable:
    """The table in one JSON value or in several. `as_lines` takes a lone value for one line."""
    values = json_values(file, json.JSONDecoder(object_pairs_hook=_Object))
    top = list(islice(values, 2))
    whole = top[0][1] if len(top) == 1 else None
    if isinstance(whole, _Object) and isinstance(dict(whole).get("format_version"), int):
        if "attackers" in dict(whole):
            raise InputError(
                f"{file.path} holds the threat {excerpt(dict(whole).get('name'))}, which is more "
                "than a synonym table. Give it to --threat."
            )
        return _stored_table(dict(whole), file.path)
    if isinstance(whole, _Object) and not as_lines and not _is_lone_record(whole):
        reading.layout = "a JSON object of words and their synonyms, one way"
        lines = enumerate(file.lines(MAX_JSON_CHARACTERS), 1)
        places = {key: number for number, line in lines for key in _KEY.findall(line)}
        return reading.table(word_entry(places.get(pair[0]), *pair, reading) for pair in whole)
    if type(whole) is list and all(isinstance(item, list) for item in whole):
        reading.layout = "a JSON list of entries, one way"
        numbered = ((f"entry {number}", item) for number, item in enumerate(whole, 1))
        return reading.table(_item_entries(numbered, reading))
    reading.layout = "JSON Lines, one way"
    return reading.table(_item_entries(chain(top, values), reading))


def _is_lone_record(pairs: _Object) -> bool:
    """A table may well have the keys `word` and `synonyms`, but only among many others."""
    names = {field_name(key) for key, _ in pairs[:6]}
    return len(pairs) <= 5 and "word" in names and not names.isdisjoint({"synonym", "synonyms"})


def word_entry(place: int | str | None, word: object, value: object, reading: Reading) -> Entry:
    """`value` is null, a string, or a list or an object in which a word may have a score."""
    place = place or f"key {excerpt(word)}"
    word = str(word) if type(word) is int else word
    if not isinstance(word, str):
        raise reading.refusal(place, f"expected a word, not {excerpt(word)}, as in {_RECORD}.")
    if value is None or isinstance(value, str):
        return Entry(place, trimmed(word), listed(value or ""))
    if isinstance(value, list | tuple):
        synonyms = [_without_score(item) for item in value]
        if all(isinstance(synonym, str) for synonym in synonyms):
            return Entry(place, trimmed(word), list(filter(None, map(trimmed, synonyms))))
    raise reading.refusal(
        place,
        f'the synonyms of {excerpt(word)} must be a list of words, such as ["fine", "nice"].',
    )


def _without_score(item: Any) -> Any:
    """`["fine", 0.8]`, as gensim lists neighbours, or a pair of the object `{"fine": 0.8}`."""
    is_pair = type(item) in (list, tuple) and len(item) == 2
    return item[0] if is_pair and type(item[1]) in (int, float) else item


def _item_entries(items: Iterable[tuple[int | str, Any]], reading: Reading) -> Iterator[Entry]:
    for place, item in items:
        if isinstance(item, _Object):
            yield from _object_entries(place, item, reading)
        elif isinstance(item, list) and len(item) == 2:
            yield word_entry(place, item[0], item[1], reading)
        else:
            raise reading.refusal(
                place, f'expected a record such as {_RECORD}, or a pair such as ["good", "fine"].'
            )


def _object_entries(place: int | str, pairs: _Object, reading: Reading) -> Iterator[Entry]:
    keys = tuple(key for key, _ in pairs)
    header = parse_header(keys) if len(keys) <= _MOST_FIELDS else None
    is_cut_short = "word" in map(field_name, keys)  # {"word": "good"}, unlike {"good": "fine"}.
    if header and keys.count(keys[header.word]) == 1:
        for column, (key, value) in enumerate(pairs):
            if column in header.synonyms:
                yield word_entry(place, pairs[header.word][1], value, reading)
            elif column != header.word and len(reading.remarks) < 20:
                reading.remark(f"Not reading {excerpt(key)}.")
    elif all(type(value) is list for _, value in pairs) or (len(keys) == 1 and not is_cut_short):
        for word, value in pairs:
            yield word_entry(place, word, value, reading)
    else:
        raise reading.refusal(
            place,
            f"the fields {excerpt(', '.join(keys))} do not name one word and its synonyms. "
            f"Write a record such as {_RECORD}.",
        )


def _stored_table(content: dict[str, Any], path: Path) -> SynonymTable:
    """A table in our own format. The file may have been edited, so its entries are all checked.

    Its `synonyms` may be a list of pairs, so that a repeated key hides no swap.
    """
    check_version(content, path, "synonym table", FORMAT_VERSION)
    try:
        stored = content["synonyms"]
        pairs = list(stored.items() if isinstance(stored, dict) else stored)
        lists = [new for _, new in pairs] + [content["asked"] or [], content["uncovered"]]
        table = SynonymTable.from_json(content | {"synonyms": {}})
    except (KeyError, TypeError, ValueError):
        raise damaged(path, "a part of the table is missing") from None
    if not all(map(_is_list_of_strings, lists)):
        raise damaged(path, "it has something else where a list of words belongs")

    answers: dict[str, list[str]] = {}
    for word, new in pairs:
        answers.setdefault(table.key(word), []).extend(new)
    checked = table_of_answers(str(path), answers, as_spelled=table.as_spelled)
    if checked.uncovered:
        raise damaged(path, f"a synonym of {excerpt(min(checked.uncovered))} is not a single word")
    if table.asked is not None and not table.as_spelled:
        note(
            f"{path} holds a transformation's answers in lower case and merged over spellings. "
            "To certify against them as they are spelled, give its .py file instead."
        )
    return replace(table, synonyms=checked.synonyms)


def _is_list_of_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
