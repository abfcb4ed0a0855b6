"""From what a user gives as `--synonyms` to a table."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.downloads import (
    Remote,
    cache_lock,
    download,
    find_local,
    textattack_cache,
    unpack_folder,
)
from ..support.errors import InputError, excerpt, nearest
from ..support.files import cache_folder
from ..support.files.writing import write_json
from ..support.interop import import_textattack
from ..support.user_code import run_file
from ..tabular.workbooks import is_workbook
from ..threats.table import TABLE, SynonymTable
from .entries import Reading
from .files import read_table
from .json_entries import word_entry
from .transformations import WordSource, table_defined, table_of

JIA = Remote(
    "https://raw.githubusercontent.com/robinjia/certified-word-sub/"
    "42006fe9ea68663443be794a96d9daccfc664dc4/data/counterfitted_neighbors.json",
    "sha256:103247143f39bd5dd66850f3a912393392641dbd98093c61e2b24a4cc8a96fb0",
)
# TextAttack publishes no checksum for this archive.
COUNTER_FITTED = Remote("https://textattack.s3.amazonaws.com/word_embeddings/paragramcf")
# The last version of the rules that changed how a table is derived from those vectors.
_DERIVING_RULES = 2
_OFFLINE = "use --synonyms starter"
_STARTER = Path(__file__).parents[1] / "assets" / "starter-synonyms.txt"


def load_table(
    source: object,
    words: WordSource | None = None,
    *,
    table_format: str | None = None,
    skip_phrases: bool = False,
    encoding: str | None = None,
) -> SynonymTable:
    """A table that holds every swap of its source, or an `InputError` that says why not.

    Args:
        source: A table's name, a file, a model's folder, a word-to-synonyms mapping or a TextAttack
            transformation.
        words: Gives the spellings to ask a transformation about, if it cannot list its own.
        table_format: One of `files.FORMATS`. By default the file's content shows it.
        skip_phrases: Leave out the synonyms of a file or a mapping that are not one word, and count
            them in `phrases_left_out`. Without it, such a synonym refuses the table.
        encoding: The code page of a text file that is not Unicode. Other sources pay it no heed.

    >>> load_table({"Good": ["fine", "nice"]}).of("good")
    ('fine', 'nice')
    """
    path = _file_of(source)
    if path and path.suffix != ".py":
        return read_table(
            path, path.name, table_format=table_format, skip_phrases=skip_phrases, encoding=encoding
        )
    if table_format is not None:
        raise InputError(
            "--table-format is for a table's file. Give that file as the synonyms, or leave the "
            "option out."
        )
    if isinstance(source, Mapping):
        return _table_of_mapping(source, skip_phrases)
    if skip_phrases:
        raise InputError("--skip-phrases is for a table's file or a dictionary. Leave it out.")
    if path:
        return table_defined(run_file(path), path, words)
    if isinstance(source, SynonymTable):
        return source
    if isinstance(source, str):
        return _NAMED[source]()
    return table_of(source, (), type(source).__name__, words)


def _table_of_mapping(synonyms: Mapping[object, object], skip_phrases: bool) -> SynonymTable:
    """Its items are checked as those of a JSON object are."""
    reading = Reading("the given table", skip_phrases)
    table = reading.table(word_entry(None, *item, reading) for item in synonyms.items())
    if omissions := reading.omissions():
        note(" ".join([f"Read {reading.name}.", *omissions]))
    return table


def reads_text(source: object) -> bool:
    """Whether `source` is a table in a text file, to which `encoding` may apply."""
    if not isinstance(source, str | os.PathLike) or source in TABLE_NAMES:
        return False
    path = Path(source)
    return os.path.isfile(path) and path.suffix != ".py" and not is_workbook(path, path.name)


def _file_of(source: object) -> Path | None:
    """The file that `source` names, or None if it is something other than a path."""
    if not isinstance(source, str | os.PathLike) or (isinstance(source, str) and source in _NAMED):
        return None
    path = Path(source)
    if (path / TABLE).is_file():
        return path / TABLE
    if not path.is_file():
        raise InputError(
            f"There is no synonym table or file {excerpt(source, 200)}. "
            f"{nearest(str(source), _NAMED)} A JSON, TSV or Python file works too. "
            "A threat such as pwws or typos is for --threat."
        )
    return path


def _starter() -> SynonymTable:
    return read_table(_STARTER, "starter", table_format="groups", quiet=True)


def _jia() -> SynonymTable:
    name = "synonyms/jia2019.json"
    path = find_local(name) or download(JIA, name, put_at=name, instead=_OFFLINE)
    return read_table(path, "jia2019", quiet=True)


def _textattack() -> SynonymTable:
    """The swap of TextAttack's two Alzantot recipes."""
    return counter_fitted_table("textattack", 8, max_mse_dist=0.5)


def counter_fitted_table(name: str, neighbours: int, **limit: float) -> SynonymTable:
    """Each word's nearest `neighbours` that a `WordEmbeddingDistance` with this `limit` allows.

    The cached table is named after the rules that derived it, so a change of rules derives it anew.
    """
    cached = f"synonyms/{name}-rules-{_DERIVING_RULES}.json"
    path = find_local(cached) or cache_folder() / cached
    if not path.exists():
        with cache_lock(path):
            if not path.exists():
                write_json(path, _derive(name, neighbours, limit).to_json())
    return replace(read_table(path, str(path), quiet=True), name=name)


def _derive(name: str, neighbours: int, limit: dict[str, float]) -> SynonymTable:
    embedding = counter_fitted_embedding()
    note("Deriving TextAttack's synonyms from its word vectors. This is done once.")
    textattack = import_textattack()
    swap = textattack.transformations.WordSwapEmbedding(neighbours, embedding)
    near = textattack.constraints.semantics.WordEmbeddingDistance(embedding, **limit)
    return table_of(swap, [near], name, None)


def counter_fitted_embedding() -> Any:
    """TextAttack's counter-fitted vectors, unpacked into its own cache if they are not there."""
    _unpack_counter_fitted()
    return import_textattack().shared.WordEmbedding.counterfitted_GLOVE_embedding()


def _unpack_counter_fitted() -> None:
    folder = textattack_cache() / "word_embeddings" / "paragramcf"
    if folder.exists():
        return
    name = "synonyms/paragramcf.zip"
    put_at = f"{name} (the archive at that address)"
    with cache_lock(folder):
        if folder.exists():
            return
        archive = find_local(name) or download(
            COUNTER_FITTED, name, put_at=put_at, instead=_OFFLINE
        )
        unpack_folder(archive, folder)


_NAMED = {"textattack": _textattack, "jia2019": _jia, "starter": _starter}
TABLE_NAMES = tuple(_NAMED)
