"""The model that `check` is given, where that is not a whole local folder of ours."""

import os
from pathlib import Path

from ..blackbox.model_file import is_model_file
from ..checking.judges import ModelSource
from ..models.loading import find_model, given_labels_in, with_prefix
from ..models.storage import CONFIG, read_config
from ..results.summary import is_smoothed
from ..results.types import Summary
from .model import ModelLike, classifier_of


def not_in_a_folder(model: ModelLike, summary: Summary) -> ModelSource:
    """A model that has a folder is read from there, whatever object or Hub id stands for it."""
    model = with_prefix(model)
    if isinstance(model, str | os.PathLike) and not (
        str(model).startswith("hf:") or is_model_file(model)
    ):
        folder = find_model(model if isinstance(model, str) else Path(model))
        if not (folder / CONFIG).exists():
            read_config(folder)  # It says what the folder lacks.
        return folder
    labels = given_labels_in(summary["model"])
    classifier = classifier_of(model, labels, "change" in summary["threat_model"])
    if classifier.external and is_smoothed(summary):
        return None  # The results are about its smoothed copy, whose noise the summary describes.
    return Path(classifier.folder) if classifier.folder else classifier
