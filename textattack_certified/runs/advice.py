"""What to tell the user after a run: figures that may mislead, and `unknown`s with a remedy."""

from collections.abc import Iterable
from itertools import islice

from ..results import Record, Verdict
from ..results.types import Figures
from ..support.console import note
from ..support.errors import excerpt
from ..threats.model import NEVER_ASKED, ThreatModel
from .coverage import TEXTS_SAMPLED, Coverage, coverage_of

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
# An attacker that can change less than this share of the texts puts a model to no real test.
LEAST_SHARE_OF_TEXTS = 0.05
# Fewer words than this say nothing about a table.
_LEAST_WORDS = 20
# Jia's table opens half of the words of English reviews.
_LEAST_SHARE_OF_WORDS = 0.02


def was_never_asked(record: Record) -> bool:
    """Whether the text is unknown for a word that a transformation's table says nothing about."""
    reason = str(record.details.get("reason"))
    return record.verdict is Verdict.UNKNOWN and reason.startswith(NEVER_ASKED)


def never_asked_advice(count: int, table: str) -> str:
    texts = "1 text is" if count == 1 else f"{count:,} texts are"
    return (
        f"{texts} unknown because the transformation behind the table {table} was never asked "
        "about some of the words. To settle that, run again with --synonyms and the "
        "transformation's .py file, and with a new --out if you gave one."
    )


def majority_class(figures: Figures) -> str:
    return max(figures["classes"], key=lambda label: figures["classes"][label]["examples"])


def class_warnings(figures: Figures) -> list[str]:
    """Why a summary's overall figures may flatter the model. A constant answer is robust too."""
    classes = figures["classes"]
    majority = figures["majority_accuracy"]
    clean = figures["clean_accuracy"]
    if clean is None or majority is None or figures["labelled"] < _LEAST_TEXTS or len(classes) < 2:
        return []
    if "filter" in figures:  # Recall and false alarms hide nothing of the kind.
        return []
    warnings = []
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


def coverage_warnings(coverage: Coverage, texts: int) -> list[str]:
    """One for each attacker that can change next to nothing, as with a misread or foreign table."""
    warnings = []
    for name, counts in coverage.items():
        words, changeable = counts["sampled_words"], counts["changeable_words"]
        few_words = words >= _LEAST_WORDS and changeable < _LEAST_SHARE_OF_WORDS * words
        if few_words or counts["changeable_texts"] < LEAST_SHARE_OF_TEXTS * texts:
            warnings.append(
                f"Warning: {excerpt(name)} can change {counts['changeable_texts']:,} of the "
                f"{texts:,} texts, with typos or synonyms for only {changeable:,} of the {words:,} "
                "words sampled, so its figures say little. Unless the cap on swaps is 0, see how a "
                "table was read with: textattack-certified synonyms SYN --word WORD"
            )
    return warnings


def note_coverage(threat: ThreatModel, texts: Iterable[str]) -> None:
    """Warn of what the first texts show."""
    sampled = list(islice(texts, TEXTS_SAMPLED))
    for warning in coverage_warnings(coverage_of(threat, sampled), len(sampled)):
        note(warning)
