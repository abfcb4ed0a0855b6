"""Word vectors from GloVe, a text file, a Hugging Face model or a mapping."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.downloads import Remote, download, find_local
from ..support.errors import InputError, excerpt
from ..tabular.decoding import read_lines

GLOVE = Remote(
    "https://nlp.stanford.edu/data/glove.840B.300d.zip",
    "sha256:c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
)
_GLOVE_FILES = ("vectors/glove.840B.300d.txt", "vectors/glove.840B.300d.zip")
_FILE_SUFFIXES = {".txt", ".vec", ".zip", ".gz", ".bin", ".tsv", ".csv"}
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_FIELD_END = re.compile("[ \t]+")


def checked_vectors(given: Mapping[Any, Any]) -> dict[str, Array]:
    """By each word in lower case. As in a file, a lower-case entry wins, and else the first."""
    found: dict[str, Array] = {}
    size = 0
    for word, numbers in given.items():
        numbers = numbers.tolist() if hasattr(numbers, "tolist") else numbers
        if not isinstance(word, str) or not isinstance(numbers, list | tuple):
            raise InputError(f"vectors= must map words to their vectors. See {excerpt(word)}.")
        size = size or len(numbers)
        vector = _vector(numbers, size, "vectors=", word)
        if word == word.lower() or word.lower() not in found:
            found[word.lower()] = vector
    return found


def load_vectors(
    source: str | Mapping[str, Array], wanted: Collection[str] | None
) -> tuple[list[str], Array]:
    """The wanted lower-case words that have a vector, sorted, and their vectors.

    With `wanted` None, a file gives all its words.
    """
    if not isinstance(source, str):
        words = sorted(source.keys() & (wanted or ()))
        if not words:
            raise InputError("vectors= has none of the data's words. Use the words as its keys.")
        return words, np.stack([source[word] for word in words])
    path = Path(source)
    if source == "glove":
        path = find_local(*_GLOVE_FILES) or download(
            GLOVE,
            _GLOVE_FILES[1],
            put_at=" or ".join(_GLOVE_FILES),
            instead="use --vectors random",
        )
    elif not path.is_file() and path.suffix not in _FILE_SUFFIXES and wanted is not None:
        from ..support.huggingface import piece_means

        words = sorted(wanted)
        return words, piece_means(source, words)
    found = _read(path, wanted)
    if not found:
        raise InputError(
            f"{path} has a vector for none of the words. Check that it is a GloVe or word2vec "
            "text file in the language of the data."
        )
    words = sorted(found)
    return words, np.stack([found[word] for word in words])


def _read(path: Path, wanted: Collection[str] | None) -> dict[str, Array]:
    """A lower-case entry wins over a cased one, and else the first entry does."""
    stripped = (line.strip(" \t\r\n") for line in read_lines(path))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} is empty. Give a GloVe or word2vec text file.")
    promised, size = None, len(_FIELD_END.split(first[1])) - 1
    if header := re.fullmatch(r"([0-9]+)[ \t]+([0-9]+)", first[1]):
        promised, size = map(int, header.groups())

    found: dict[str, Array] = {}
    settled, count = set(), 0
    for number, line in lines if header else chain([first], lines):
        count += 1
        word, *rest = _FIELD_END.split(line, maxsplit=1)
        key = word.lower()
        if key in settled or (key in found and key != word):
            continue
        if wanted is not None and key not in wanted:
            continue
        fields = rest[0].replace(",", ".").split() if rest else []
        if len(fields) > size and not _NUMBER.fullmatch(fields[0]):
            continue  # GloVe 840B has a few entries with spaces, which no word can match.
        found[key] = _vector(fields, size, f"{path}, line {number}", word)
        if key == word:
            settled.add(key)
    if promised is not None and count < promised:
        raise InputError(
            f"{path} promises {promised:,} vectors and holds {count:,}. Copy or fetch it again."
        )
    return found


def _vector(fields: Sequence[Any], size: int, where: str, word: str) -> Array:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(fields, np.float32)
    except (ValueError, TypeError):
        vector = np.empty(0, np.float32)
    if not size or vector.shape != (size,) or not np.isfinite(vector).all():
        raise InputError(
            f"{where}: {excerpt(word)} is not followed by {size or 'some'} finite numbers. Each "
            "word needs as many, which in a file are separated by spaces. Correct or remove it."
        )
    return vector
