"""`train`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock

from ..data.dataset import Dataset
from ..labels import Label, plain_value
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..support.errors import InputError
from ..synonyms.transformations import WordSource
from ..threats.model import ThreatModel
from ..training.recipe import load_recipe, own_keys
from .model import Model, load
from .running import one_command
from .sources import Column, DataSource, LabelMap, PathLike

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
    vectors: PathLike | None = None,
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
        vectors: TextCNN: `glove`, a vector file, a Hugging Face model's name, or `random`.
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
    if vectors is not None and not isinstance(vectors, str | os.PathLike):
        raise InputError(
            f"vectors= takes a name or a path, not a {type(vectors).__name__}. Write the vectors "
            "to a text file, with a word and its numbers on each line, and give its path."
        )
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

        pipeline.train(
            checked, datasets, threat_for, Path(out), sample, overwrite, device, encoding
        )
        return load(Path(out))


def _name_of(source: object) -> str:
    """What the model's recipe records. It must not keep the name of a source that was not used."""
    return str(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__}"
