"""A teacher's answers on disk, so that another seed or a resumed run does not ask again."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from ...support.arrays import Array
from ...support.console import progress
from ...support.errors import InputError, brief
from ...support.files import cache_folder
from ...support.files.writing import make_folder

_TEXTS_AT_ONCE = 1024
_LOCK_SECONDS = 60


def cached_answers(
    teacher: str, texts: Sequence[str], answer: Callable[[list[str]], Array]
) -> Array:
    """`answer(texts)` in float32. `teacher` is a fingerprint of all that decides the answers."""
    path = cache_folder() / "teachers" / f"{teacher}.sqlite"
    make_folder(path.parent)
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS answers (text BLOB PRIMARY KEY, row BLOB)")
            _add_missing(cache, texts, answer)
            return np.stack([np.frombuffer(_stored(cache, text), "<f4") for text in texts])
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot use the teacher's cached answers in {path} ({brief(error)}). "
            "Delete that file, and the teacher will be asked again."
        ) from None


def _add_missing(
    cache: sqlite3.Connection, texts: Sequence[str], answer: Callable[[list[str]], Array]
) -> None:
    # Texts of about one length make full batches.
    missing = sorted((text for text in dict.fromkeys(texts) if not _stored(cache, text)), key=len)
    with progress("teacher", len(missing)) as advance:
        for first in range(0, len(missing), _TEXTS_AT_ONCE):
            chunk = missing[first : first + _TEXTS_AT_ONCE]
            rows = [row.tobytes() for row in answer(chunk).astype("<f4")]
            with cache:
                entries = zip(map(_key, chunk), rows, strict=True)
                cache.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", entries)
            advance(len(chunk))


def _stored(cache: sqlite3.Connection, text: str) -> bytes:
    found = cache.execute("SELECT row FROM answers WHERE text = ?", (_key(text),)).fetchone()
    return found[0] if found else b""


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
