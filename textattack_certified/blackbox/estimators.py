"""scikit-learn's classifiers, whose `classes_` say what their scores mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..models.base import with_winners
from ..support.arrays import Array
from ..support.errors import InputError
from .model import as_probabilities, logit_as_two_classes
from .named_scores import NamedRow

_SCORING_METHODS = ("predict_proba", "predict_log_proba", "decision_function")


def estimator_scores(model: Any) -> Callable[[list[str]], list[NamedRow]] | None:
    """Named scores for a fitted estimator or one of its scoring methods, and None for all else.

    An estimator's answer is that of its `predict`, which a tuned threshold or Platt scaling can set
    apart from its highest score. The scores then only guide a search.
    """
    if (estimator := _estimator_of(model)) is None:
        return None
    if any(np.ndim(name) for name in estimator.classes_):
        raise _several_labels(estimator)
    classes = np.asarray(estimator.classes_).tolist()
    methods = [getattr(estimator, name) for name in _SCORING_METHODS if hasattr(estimator, name)]

    def scores(texts: list[str]) -> list[NamedRow]:
        if estimator is not model:
            rows = _as_rows(model(texts))
        elif (predicted := np.asarray(estimator.predict(texts))).ndim != 1:
            if not hasattr(estimator, "predict_proba"):
                raise _several_labels(estimator)
            rows = _as_rows(estimator.predict_proba(texts))
        else:
            winners = np.array([classes.index(name) for name in predicted.tolist()])
            rows = _as_rows(methods[0](texts)) if methods else np.eye(len(classes))[winners]
            rows = _led_by(as_probabilities(rows), winners)
        return [dict(zip(classes, row, strict=True)) for row in rows.tolist()]

    return scores


def _estimator_of(model: Any) -> Any:
    is_method = getattr(model, "__name__", None) in _SCORING_METHODS
    estimator = getattr(model, "__self__", None) if is_method else model
    is_fitted = hasattr(estimator, "classes_") and hasattr(estimator, "predict")
    return estimator if is_fitted and (is_method or not callable(estimator)) else None


def predicts_several_labels(model: Any, text: str) -> bool:
    estimator = _estimator_of(model)
    return estimator is not None and np.ndim(estimator.predict([text])) != 1


def _as_rows(output: Any) -> Array:
    """With two classes, `decision_function` gives one logit for each text."""
    scores = np.asarray(output, np.float64)
    return logit_as_two_classes(scores[:, None]) if scores.ndim == 1 else scores


def _led_by(rows: Array, winners: Array) -> Array:
    """Each row's winner changes places with its highest probability."""
    texts = np.arange(len(rows))
    highest = rows.argmax(axis=1)
    rows[texts, winners], rows[texts, highest] = rows[texts, highest], rows[texts, winners]
    return with_winners(rows, winners)


def _several_labels(estimator: Any) -> InputError:
    return InputError(
        f"The {type(estimator).__name__} gives a text several labels. Give a model that chooses "
        "one class for each text, or a Python function that returns the probability of one label."
    )
