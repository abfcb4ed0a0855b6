"""`train`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

from ..data.dataset import Dataset
from ..labels import Label, plain_value
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..support.errors import InputError
from ..synonyms.transformations import WordSource
from ..synonyms.vectors import checked_vectors
from ..threats.model import ThreatModel
from ..training.recipe import load_recipe, own_keys
from .model import Model, load
from .running import one_command
from .sources import Column, DataSource, LabelMap, PathLike

if TYPE_CHECKING:
    from ..training.additions import LossFunction

# The value of a recipe's key.
Setting = bool | int | float | str | Sequence[int] | Sequence[str] | None
# Hugging Face's loading, NLTK's WordNet and the limits on BLAS's threads all keep state for the
# whole process, which two runs would change under each other.
_ONE_AT_A_TIME = RLock()
_NO_PAIRS = (
    "No recipe can take pairs of texts. Train a model for them elsewhere, and audit it with "
    "--bound exhaustive. To train on the two joined, give --text-column A,B."
)


def train(
    recipe: PathLike,
    *,
    out: PathLike,
    data: DataSource | None = None,
    flag: Label | None = None,
    false_alarms: float | None = None,
    threat: ThreatSource | None = None,
    synonyms: TableSource | None = None,
    table_format: str | None = None,
    skip_phrases: bool = False,
    vectors: PathLike | Mapping[str, Any] | None = None,
    extra_loss: "LossFunction | None" = None,
    sample: int | None = None,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    label_map: LabelMap | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    overwrite: bool = False,
    device: str | None = None,
    progress: bool = True,
    **settings: Setting,
) -> Model:
    """Train a model. The same call resumes a run that was cut short, to the same weights.

    It neither uses nor changes the global random generators. Calls from several threads run one
    after the other. An argument that would have no effect is refused, or named in a note.

    Args:
        recipe: The name of a shipped recipe, such as `eibc-ibp` or `filter`, or a TOML file.
        out: The model's folder.
        data: Labelled texts, in any form that `predict` takes. A recipe may name its own.
        flag: Filter: the class to catch.
        false_alarms: Filter: the share of harmless texts that its threshold may flag (0.01).
        threat: The threat to train against, in any form that `certify` takes. It replaces the
            recipe's table. Under typos, a TextCNN learns to correct them.
        synonyms: The table to train against, in any form that `certify` takes.
        table_format, skip_phrases: As for `certify`.
        vectors: TextCNN: `glove`, a vector file, a Hugging Face model's name, `random`, or a
            mapping from words to vectors. Those keep their scale, and the recipe `ibp` freezes
            them.
        extra_loss: TextCNN: a function `(vectors, words)` that returns a torch scalar. It is added
            in each step that trains the embedding. `vectors` is [words, dimensions], and `words`
            is the same tuple in every step.
        sample: Train on a random sample of this many rows.
        text_column, label_column, label_map, encoding, sheet, progress: As for `predict`.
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
    choice = ThreatChoice(threat, synonyms, None, table_format, skip_phrases, encoding)
    if vectors is not None and not isinstance(vectors, str | os.PathLike | Mapping):
        raise InputError(
            f"vectors= takes a name, a path or a mapping, not a {type(vectors).__name__}. For a "
            "matrix, give dict(zip(words, matrix))."
        )
    own_vectors = checked_vectors(vectors) if isinstance(vectors, Mapping) else None
    if "pair" in settings:
        raise InputError(_NO_PAIRS)
    inputs = {"data": data, "threat": threat, "synonyms": synonyms, "vectors": vectors}
    settings |= {key: _name_of(value) for key, value in inputs.items() if value is not None}
    of_a_filter = {"flag": plain_value(flag), "false_alarms": false_alarms}
    settings |= {key: value for key, value in of_a_filter.items() if value is not None}
    if isinstance(threat, list | tuple):
        settings["threat"] = list(map(_name_of, threat))
    if synonyms is not None:
        settings["threat"] = None
    checked = load_recipe(str(recipe), settings)
    if own_vectors is not None:
        checked = load_recipe(str(recipe), {"rescale_vectors": False} | settings)
    if extra_loss is not None and not (callable(extra_loss) and checked.takes_extra_loss):
        raise InputError(
            "extra_loss= takes a function, and needs a TextCNN whose embedding is trained. Use a "
            "recipe with EIBC, or an embedding_rate above 0."
        )
    if data is None and checked.data is None:
        raise InputError(f"The recipe {recipe} names no data. Give labelled texts with --data.")
    sources: Sequence[object] = [data]
    if data is None:
        sources = checked.data if isinstance(checked.data, list) else [checked.data]
    if not choice.is_given and checked.threat is not None:
        choice = replace(choice, threat=checked.threat)
    elif not choice.is_given:
        choice = replace(choice, synonyms=checked.synonyms)
    choice = replace(choice, max_swaps=checked.max_swaps)
    given = own_keys(str(recipe)) | {key for key, value in settings.items() if value is not None}

    def threat_for(words: WordSource) -> ThreatModel:
        chosen = choice.resolve(words=words)
        checked.note_unused(given, chosen)
        return chosen

    with _ONE_AT_A_TIME, one_command(progress):
        datasets = [
            Dataset(each, text_column, label_column, label_map, encoding, sheet) for each in sources
        ]
        if any(dataset.is_pair for dataset in datasets):
            raise InputError(_NO_PAIRS)
        if not getattr(checked, "unlabelled", None):
            choice.check_encoding(datasets)

        from ..training import pipeline  # It loads torch, so bad input is refused first.
        from ..training.additions import Additions

        added = Additions(own_vectors, extra_loss)
        pipeline.train(
            checked, datasets, threat_for, Path(out), sample, overwrite, device, encoding, added
        )
        return load(Path(out))


def _name_of(source: object) -> str:
    """What the model's recipe records. It must not keep the name of a source that was not used."""
    return str(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__}"
