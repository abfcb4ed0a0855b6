"""`check`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..blackbox.model_file import is_model_file
from ..checking import judges
from ..checking.folder import check_run
from ..checking.outcome import Outcome
from ..models.loading import find_model
from ..models.storage import CONFIG, read_config
from ..reporting.collected import Results, folders_of
from ..results.shards import read_shards, require_all
from ..results.summary import FIRST_RULES, Summary
from ..runs.locations import model_source
from .model import ModelLike, classifier_of
from .sources import PathLike


def check(
    results: Results | PathLike | Sequence[PathLike],
    *,
    model: ModelLike | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> Outcome:
    """Derive every verdict again from its record, the stored weights and the threat model.

    If this returns, each record that it counts as `confirmed` holds, given only what it lists as
    `trusted`, and the summary agrees with the records. For a TextCNN it uses none of the code that
    found the proofs. docs/guarantee.md lists the code that it does use.

    Args:
        results: The `Results` of `certify`, `attack` or `predict`, their folder, or the folders of
            all their shards.
        model: The model, if it has moved since or was never in a folder.
        sample: Check only a random sample of this many records of each folder.
        seed: Seeds that sample.

    Returns:
        An object with the counts `confirmed` and `unchecked`, and the list `trusted`.

    Raises:
        SoundnessError: Something does not hold. The message names the records.
        InputError: The results or the model cannot be found, a shard is missing, or the folders
            are not of one run.

    Example:
        >>> outcome = tac.check("runs/demo/certify", sample=20)
        >>> sum(outcome.confirmed.values())
        20
    """
    outcome = examine(results, model, sample, seed)
    outcome.raise_on_failure()
    return outcome


def examine(results: Any, model: Any, sample: int | None, seed: int) -> Outcome:
    """`check`, which returns its failures and does not raise them."""
    if isinstance(results, Results):
        folders = folders_of(results)
    elif isinstance(results, str | os.PathLike):
        folders = [Path(results)]
    else:
        folders = [Path(folder) for folder in results]
    shards = read_shards(folders)
    require_all(shards)
    folder, summary = next(iter(shards.items()))
    return check_run(shards, _model_source(folder, summary, model), sample, seed)


def _model_source(folder: Path, summary: Summary, model: Any) -> judges.ModelSource:
    """A model that has a folder is read from there, whatever object stands for it."""
    described = summary["model"]
    smoothed = "confidence" in summary["settings"]
    if model is None:
        model = model_source(described, folder)
        if not isinstance(model, str):
            return model
        if smoothed or summary["rules_version"] == FIRST_RULES:
            return None  # Under the first rules, a fingerprint identified `hf:NAME` badly.
    is_folder = isinstance(model, str | os.PathLike) and not str(model).startswith("hf:")
    if is_folder and not is_model_file(model):
        found = find_model(model if isinstance(model, str) else Path(model))
        if not (found / CONFIG).exists():
            read_config(found)  # It says what the folder lacks.
        return found
    # The run may have named the classes of a model that has no names.
    named = described["folder"] is None and all(isinstance(x, str) for x in described["labels"])
    classifier = classifier_of(model, described["labels"] if named else None)
    if classifier.external and smoothed:
        return None  # The results are about its smoothed copy, whose noise the summary describes.
    return Path(classifier.folder) if classifier.folder else classifier
