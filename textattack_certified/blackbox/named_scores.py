"""Scores that come with their classes' names, so that their order does not matter."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..labels import FASTTEXT_PREFIX, Label, Labels, label_key, number_if_whole, plain_value
from ..models.base import needless_labels, with_winners
from ..support.arrays import Array
from ..support.errors import InputError, excerpt
from .model import given_labels

# One text's scores, in the order in which the model gave them.
NamedRow = dict[Label, float]

_EVERY_CLASS = "Return a score for every class: k=-1 for fastText, top_k=None for a pipeline."


def named_rows(output: Any) -> list[NamedRow] | None:
    """A model's output as one dictionary for each text, or None if it names no classes.

    >>> named_rows(([["__label__b", "__label__a"]], [[0.8, 0.2]]))
    [{'b': 0.8, 'a': 0.2}]
    """
    if hasattr(output, "columns") and hasattr(output, "to_dict"):  # A pandas frame.
        output = output.to_dict("records")
    if not _is_list(output) or not len(output):
        return None
    if len(output) == 2 and _is_list(output[0]) and all(map(_are_names, output[0])):
        output = list(zip(*output, strict=False))  # fastText: all the names, and all the scores.
    try:
        rows = [{_class(name): plain_value(score) for name, score in _pairs(row)} for row in output]
    except (TypeError, ValueError, LookupError):
        return None
    are_scores = all(isinstance(score, Real) for row in rows for score in row.values())
    return rows if are_scores else None


def _pairs(row: Any) -> Any:
    """One text's (name, score) pairs. A row of bare scores raises an error."""
    if isinstance(row, Mapping) and row.keys() & {"score", "scores"}:
        return zip(row["labels"], row["scores"], strict=True)
    if isinstance(row, Mapping):
        return row.items()
    if len(row) == 2 and _are_names(row[0]):
        return zip(*row, strict=True)
    if isinstance(row[0], Mapping):
        return [(entry["label"], entry["score"]) for entry in row]
    if not isinstance(row[0][0], str):
        raise TypeError("the row names no class")
    return row


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _are_names(value: Any) -> bool:
    return _is_list(value) and bool(value) and all(isinstance(name, str) for name in value)


def _class(name: Any) -> Label:
    if isinstance(name, str) and name.startswith(FASTTEXT_PREFIX):
        return number_if_whole(name.removeprefix(FASTTEXT_PREFIX))
    return plain_value(name)


def classes_and_labels(row: NamedRow, labels: Any) -> tuple[list[Label], Labels]:
    """The model's names for its classes, and the labels that stand for them in the same order.

    The user's `labels` may list those names in any order, or name classes that are only numbered.
    """
    if len(row) < 2:
        raise InputError(f"The model gives only {excerpt(row)} for a text. {_EVERY_CLASS}")
    classes = sorted(row, key=lambda name: (isinstance(name, str), name))
    if labels is None:
        return classes, given_labels(classes, len(classes))
    given = given_labels(labels, len(classes))
    if all(name in given for name in classes):
        return sorted(classes, key=given.index), given
    if any(name in given or not label_key(name).lstrip("-").isdigit() for name in classes):
        raise needless_labels(classes)
    return classes, given


def in_class_order(rows: Sequence[NamedRow], classes: Sequence[Label]) -> Array:
    """[texts, classes]. A tie goes to the class that the model listed first."""
    for row in rows:
        if row.keys() != set(classes):
            raise InputError(
                f"The model scores the classes {excerpt(list(row))} for one text, and "
                f"{excerpt(classes)} for another. {_EVERY_CLASS}"
            )
    scores = np.array([[row[name] for name in classes] for row in rows], np.float64)
    winners = [classes.index(max(row, key=row.__getitem__)) for row in rows]
    return with_winners(scores, np.array(winners))
