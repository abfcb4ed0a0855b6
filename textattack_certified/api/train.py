"""`train`."""

import os
from collections.abc import Sequence
from pathlib import Path
from threading import RLock
from typing import Any

from ..config import load_recipe, own_keys
from ..data.reader import Dataset
from ..support.errors import InputError
from ..threat.model import ThreatModel
from ..threat.named import load_threat
from ..threat.sources import load_table
from ..threat.transformations import WordSource
from .inputs import PathLike, check_encoding, check_one_threat
from .model import Model, load
from .unused_keys import note_unused_keys

# Hugging Face's loading, NLTK's WordNet and the limits on BLAS's threads all keep state for the
# whole process, which two runs would change under each other.
_ONE_AT_A_TIME = RLock()


def train(
    recipe: PathLike,
    *,
    out: PathLike,
    data: Any = None,
    threat: Any = None,
    synonyms: Any = None,
    table_format: str | None = None,
    skip_phrases: bool = False,
    vectors: PathLike | None = None,
    sample: int | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    label_map: Any = None,
    encoding: str | None = None,
    sheet: str | None = None,
    overwrite: bool = False,
    device: str | None = None,
    **settings: Any,
) -> Model:
    """Train a model. The same call resumes a run that was cut short, to the same weights.

    It neither uses nor changes the global random generators. Calls from several threads run one
    after the other. An argument that would have no effect is refused, or named in a note.

    Args:
        recipe: The name of a shipped recipe, such as `eibc-ibp`, or a TOML file.
        out: The model's folder.
        data: Labelled texts, in any form that `predict` takes. A recipe may name its own.
        threat: The threat to train against, in any form that `certify` takes. It replaces the
            recipe's table. Under typos, a TextCNN gets a reader that corrects them.
        synonyms: The table to train against, in any form that `certify` takes.
        table_format, skip_phrases: As for `certify`.
        vectors: TextCNN: `glove`, a vector file, a Hugging Face model's name, or `random`.
        sample: Train on a random sample of this many rows.
        text_column, label_column, label_map, encoding, sheet: As for `predict`.
        overwrite: Replace a model that `out` holds, once the new one is whole. Files that you
            wrote or edited are never replaced.
        device: The torch device to train on. By default that is a GPU if there is one.
        **settings: Any key of the recipe, such as `epochs` or `seed`. See docs/recipes.md.

    Returns:
        The model, as read back from `out`.

    Example:
        >>> tac.train("demo", out="runs/quick", epochs=1).labels
        ['negative', 'positive']
    """
    check_one_threat(synonyms, threat)
    if vectors is not None and not isinstance(vectors, str | os.PathLike):
        raise InputError(
            f"vectors= takes a name or a path, not a {type(vectors).__name__}. Write the vectors "
            "to a text file, with a word and its numbers on each line, and give its path."
        )
    inputs = {"data": data, "threat": threat, "synonyms": synonyms, "vectors": vectors}
    settings |= {key: _name_of(value) for key, value in inputs.items() if value is not None}
    if isinstance(threat, list | tuple):
        settings["threat"] = list(map(_name_of, threat))
    if synonyms is not None:
        settings["threat"] = None
    checked = load_recipe(str(recipe), settings)
    if data is None and checked.data is None:
        raise InputError(f"The recipe {recipe} names no data. Give labelled texts with --data.")
    if data is not None:
        sources = [data]
    else:
        sources = checked.data if isinstance(checked.data, list) else [checked.data]
    datasets = [
        Dataset(source, text_column, label_column, label_map, encoding, sheet) for source in sources
    ]
    named = checked.threat if threat is None else threat
    table = checked.synonyms if synonyms is None else synonyms
    if not getattr(checked, "unlabelled", None):
        check_encoding(encoding, datasets, table if named is None else named)
    options: dict[str, Any] = {
        "table_format": table_format,
        "skip_phrases": skip_phrases,
        "encoding": encoding,
    }
    given = own_keys(str(recipe)) | {key for key, value in settings.items() if value is not None}

    def threat_for(words: WordSource) -> ThreatModel:
        if named is not None:
            found = load_threat(named, words, checked.max_swaps, **options)
        else:
            found = ThreatModel.of(load_table(table, words, **options), checked.max_swaps)
        note_unused_keys(checked, given, found)
        return found

    from ..training import pipeline  # It loads torch, so bad input is refused first.

    with _ONE_AT_A_TIME:
        pipeline.train(
            checked, datasets, threat_for, Path(out), sample, overwrite, device, encoding
        )
        return load(Path(out))


def _name_of(source: Any) -> str:
    """What the model's recipe records. It must not keep the name of a source that was not used."""
    return str(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__}"
