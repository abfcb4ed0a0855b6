"""What an ordinary linear model reaches on the same rows, to show what a certificate costs."""

import warnings
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..threats.words import fold_case
from .stages import TrainingData

# These keep it to a few seconds, however many texts and classes there are.
_MOST_CHARACTERS = 32_000_000
_MOST_ROWS = 150_000
_MOST_ROWS_TIMES_CLASSES = 2_000_000
_MOST_WEIGHTS = 500_000
_ITERATIONS = 60
_INVERSE_PENALTY = 10.0


def baseline(data: TrainingData, balanced: bool) -> dict[str, Any] | None:
    """The held-out accuracy of a logistic regression on TF-IDF, and the `rows` it learnt from.

    None if no rows are held out, or if there is nothing to learn from.
    """
    if not data.held_out.texts:
        return None
    rows = _affordable_rows(data)
    texts = [data.train.texts[row] for row in rows]
    classes = data.train.classes[rows]
    split = data.threat.words.split
    if len(np.unique(classes)) < 2 or not any(split(fold_case(text)) for text in texts):
        return None

    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    tfidf = TfidfVectorizer(
        analyzer=lambda text: split(fold_case(text)),
        max_features=_MOST_WEIGHTS // len(data.labels),
        sublinear_tf=True,
    )
    linear = LogisticRegression(
        C=_INVERSE_PENALTY, max_iter=_ITERATIONS, class_weight="balanced" if balanced else None
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        linear.fit(tfidf.fit_transform(texts), classes)
    truth = data.held_out.classes
    predicted = linear.predict(tfidf.transform(data.held_out.texts))
    return {
        "clean_accuracy": float(np.mean(predicted == truth)),
        "majority_accuracy": float(np.bincount(truth).max() / len(truth)),
        "rows": len(rows),
    }


def _affordable_rows(data: TrainingData) -> Array:
    """All the training rows or, of very many, a random sample."""
    order = np.random.default_rng(0).permutation(len(data.train.texts))
    order = order[: min(_MOST_ROWS, _MOST_ROWS_TIMES_CLASSES // len(data.labels))]
    characters = np.cumsum([len(data.train.texts[row]) for row in order])
    return order[characters <= _MOST_CHARACTERS]


def describe_baseline(found: dict[str, Any], history: list[dict[str, Any]], rows: int) -> str:
    """A sentence for the end of training. `rows` is the number of training rows."""
    sample = f" (trained on {found['rows']:,} of the rows)" if found["rows"] < rows else ""
    return (
        f"Clean accuracy on the held-out rows: {history[-1]['clean_accuracy']:.1%}. A TF-IDF "
        f"logistic regression{sample}, which has no certificate, gets "
        f"{found['clean_accuracy']:.1%}, and the commonest class {found['majority_accuracy']:.1%}."
    )
