"""What to tell the user after a run: figures that may mislead, and `unknown`s with a remedy."""

from collections.abc import Mapping
from typing import Any

from ..results import Record, Verdict
from ..support.errors import excerpt
from ..threat.model import NEVER_ASKED

# With fewer labelled texts than these, in all and in a class, chance explains too much.
_LEAST_TEXTS = 20
_LEAST_IN_CLASS = 5
# A model barely beats the majority class if it gains less than 5 points, and less than half of
# what there is to gain.
_LEAST_GAIN = 0.05
_LEAST_SHARE_OF_GAIN = 0.5
# A class is all but never predicted if it is the answer for this share of its own size, or less.
_RARELY = 0.1
_CLASSES_NAMED = 5


def was_never_asked(record: Record) -> bool:
    """Whether the text is unknown for a word that a transformation's table says nothing about."""
    reason = str(record.details.get("reason"))
    return record.verdict is Verdict.UNKNOWN and reason.startswith(NEVER_ASKED)


def never_asked_advice(count: int, table: str) -> str:
    texts = "1 text is" if count == 1 else f"{count:,} texts are"
    return (
        f"{texts} unknown because the transformation behind the table {table} was never asked "
        "about some of the words. To settle that, run again with --synonyms and the "
        "transformation's .py file (in Python, synonyms=), and with a new --out if you gave one."
    )


def majority_class(figures: Mapping[str, Any]) -> str:
    return max(figures["classes"], key=lambda label: figures["classes"][label]["examples"])


def class_warnings(figures: Mapping[str, Any]) -> list[str]:
    """Why a summary's overall figures may flatter the model. A constant answer is robust too."""
    classes = figures["classes"]
    if figures["labelled"] < _LEAST_TEXTS or len(classes) < 2:
        return []
    warnings = []
    majority = figures["majority_accuracy"]
    clean = figures["clean_accuracy"]
    if clean - majority < min(_LEAST_GAIN, _LEAST_SHARE_OF_GAIN * (1 - majority)):
        warnings.append(
            f"Warning: the model {'barely beats' if clean > majority else 'does not beat'} the "
            f"majority class. It gets {clean:.2%} right, and always answering "
            f"{excerpt(majority_class(figures))} gets {majority:.2%}, under any attack."
        )
    rare = []
    for label, own in classes.items():
        predicted = figures["predictions"].get(label, 0)
        if own["examples"] >= _LEAST_IN_CLASS and predicted <= _RARELY * own["examples"]:
            rare.append(f"{excerpt(label)} ({own['examples']:,} texts, {predicted:,} predicted)")
    if rare:
        subject = "a class is" if len(rare) == 1 else f"{len(rare):,} classes are"
        listed = ", ".join(rare[:_CLASSES_NAMED]) + (", ..." if rare[_CLASSES_NAMED:] else ".")
        warnings.append(f"Warning: {subject} all but never predicted: {listed}")
    return warnings
