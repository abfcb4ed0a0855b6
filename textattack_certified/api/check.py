"""`check`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checking.folder import check_run
from ..checking.judges import ModelSource
from ..checking.outcome import Outcome
from ..models.storage import CONFIG
from ..results.findings import read_finding, save_finding
from ..results.shards import read_shards, require_all
from ..results.summary import FIRST_RULES, is_smoothed
from ..runs.locations import model_source
from ..support.console import showing_progress
from ..threats.table import TABLE

if TYPE_CHECKING:  # What `check` loads must be trusted, and a model in a folder needs none of this.
    from ..reporting.collected import Results
    from ..results.types import Summary
    from .model import ModelLike
    from .sources import PathLike

    ResultsLike = Results | PathLike | Sequence[PathLike]


def check(
    results: ResultsLike,
    *,
    model: ModelLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Outcome:
    """Derive every verdict again from its record, the stored weights and the threat model.

    If this returns, each record that it counts as `confirmed` holds, given only what it lists as
    `trusted`, and the summary agrees with the records. For a TextCNN it uses none of the code that
    found the proofs. docs/guarantee.md lists the code that it does use. The outcome is noted in the
    results' folder, for a report to show.

    Args:
        results: The `Results` of `certify`, `attack` or `predict`, their folder, or the folders of
            all their shards.
        model: The model, if it has moved since or was never in a folder.
        sample: Check only a random sample of this many records of each folder.
        seed: Seeds that sample.
        progress: False turns off the progress bar, and the lines that stand for it in a log.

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
    outcome = examine(results, model, sample, seed, progress)
    outcome.raise_on_failure()
    return outcome


def examine(
    results: ResultsLike, model: ModelLike | None, sample: int | None, seed: int, progress: bool
) -> Outcome:
    """`check`, which returns its failures and does not raise them."""
    if isinstance(results, str | os.PathLike):
        results = [results]
    folders: Any = getattr(results, "_folders", results)  # A `Results` knows its folders.
    shards = read_shards(map(Path, folders))
    require_all(shards)
    folder, summary = next(iter(shards.items()))
    with showing_progress(progress):
        outcome = check_run(shards, _model_source(folder, summary, model), sample, seed)
    found = {"holds": not outcome.failures, "confirmed": outcome.confirmed.total()}
    for folder in shards:
        # A sample that holds takes back nothing that an earlier check found.
        if sample is None or outcome.failures or not read_finding(folder, "check"):
            save_finding(folder, "check", **found, trusted=outcome.trusted)
    return outcome


def _model_source(folder: Path, summary: Summary, model: ModelLike | None) -> ModelSource:
    if model is None:
        model = model_source(summary["model"], folder)
        if not isinstance(model, str):
            return model
        if is_smoothed(summary) or summary["rules_version"] == FIRST_RULES:
            return None  # Under the first rules, a fingerprint identified `hf:NAME` badly.
    files = (CONFIG, TABLE)
    if isinstance(model, str | os.PathLike) and all(os.path.exists(Path(model, f)) for f in files):
        return Path(model)
    from .checked_model import not_in_a_folder

    return not_in_a_folder(model, summary)
