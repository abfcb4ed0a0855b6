"""Asking a study's model again about the strings of a log."""

from pathlib import Path

from ...models.base import Classifier
from ...models.loading import load_model
from ...models.methods import external_classifier
from ...runs.locations import model_source
from ...support.errors import InputError
from ..collected import folders_of
from ..evaluations import Study


def model_at_hand(study: Study) -> Classifier | None:
    """The study's very model, if its files can be found. A report never runs the user's code."""
    results = next(run.results for run in study.own_runs if run.results is not None)
    described = results.summary["model"]
    try:
        source = model_source(described, folders_of(results)[0])
        if source is None:
            return None
        if isinstance(source, Path):
            model = load_model(source)
        else:
            named = all(isinstance(label, str) for label in described["labels"])
            model = external_classifier(source, described["labels"] if named else None)
    except InputError:
        return None
    return model if model.fingerprint == described["fingerprint"] else None


def answers(model: Classifier, texts: list[str]) -> list[int]:
    """The classes that TextAttack would log. A smoothed model's vote for it is seeded."""
    return model.scores(texts).argmax(axis=1).tolist() if texts else []
