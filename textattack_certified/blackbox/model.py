"""What all classifiers from elsewhere share: their class names, and the reading of their scores."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ..labels import Label, Labels
from ..models.base import SMOOTHING, Classifier, with_winners
from ..results import EXHAUSTIVE
from ..support.arrays import Array
from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from ..support.pairs import SECOND, texts_of
from ..threats.model import ThreatModel
from ..threats.table import SynonymTable
from .identity import LiveIdentity

# Scores that are not negative and add up to 1 within this tolerance are probabilities already.
_SUM_TOLERANCE = 1e-5
_BATCH = 32
IDENTIFYING_TEXTS = ("a good film", "The plot is bad, and it was not worth the time.", "I see")
# Few enough that two machines, which round differently, nearly always agree.
_IDENTIFYING_DECIMALS = 3


class BlackBox(Classifier):
    """A classifier that this package did not train, and can only ask for scores."""

    bounds = (EXHAUSTIVE, SMOOTHING)
    external = True
    # Trying some strings cannot show otherwise: a model may be random only on others, or rarely.
    deterministic = False
    # Whether it is known to give a text several labels or none, and whether it gives logits.
    is_multi_label = False
    gives_logits = False
    _reads_pairs = False

    def __init__(self, labels: Labels, name: str, identity: str | LiveIdentity) -> None:
        """`identity` is a fingerprint of all that decides the answers, where there can be one."""
        super().__init__(labels, ThreatModel(SynonymTable("none", {})))
        self.name = name
        self._live = identity if isinstance(identity, LiveIdentity) else None
        self.fingerprint = identity.token if isinstance(identity, LiveIdentity) else identity

    def for_pairs(self) -> "BlackBox":
        paired = copy.copy(self)
        paired._reads_pairs = True
        paired.threat = self.threat.on_pairs(SECOND)
        return paired

    def _texts_in(self, string: str) -> tuple[str, ...]:
        return texts_of(string) if self._reads_pairs else (string,)

    @abstractmethod
    def raw_scores(self, texts: Sequence[str], batch_size: int) -> Array:
        """[texts, classes]: logits or probabilities, from calls with at most `batch_size` texts."""

    def scores(self, texts: Sequence[str]) -> Array:
        """Probabilities. A text for which the model gives a NaN has a row of NaN."""
        self.refuse_several_labels()
        return as_probabilities(self.raw_scores(texts, _BATCH))

    def label_probabilities(self, texts: Sequence[str]) -> Array:
        scores = self.raw_scores(texts, _BATCH)
        if not self.gives_logits and ((scores < 0) | (scores > 1)).any():
            raise InputError(
                "The model's scores were taken as a probability for each label, and some lie "
                "outside 0 to 1. If they are logits, return their softmax or their sigmoid."
            )
        return expit(scores) if self.gives_logits else scores

    def refuse_several_labels(self) -> None:
        if self.is_multi_label:
            raise InputError(
                f"{self.name} is a multi-label classifier: a text may have several labels, or "
                "none. Ask about one at a time with --flag."
            )

    def independent_scores(self, texts: Sequence[str]) -> Array:
        """A model that may be random gets one text in each call.

        It may make one choice for a whole batch, such as which member of an ensemble answers.
        """
        self.refuse_several_labels()
        batch_size = len(texts) if self.deterministic else 1
        return as_probabilities(self.raw_scores(texts, batch_size))

    def identify(self, digest: str) -> None:
        """Take a digest of the model's source and state as its identity, so that runs resume.

        Its answers to a few texts are part of it, since its code may read what no digest covers.
        """
        scores = as_probabilities(self.raw_scores(IDENTIFYING_TEXTS, _BATCH))
        answers = np.round(scores, _IDENTIFYING_DECIMALS)
        self.fingerprint = fingerprint([digest, self.labels.values, repr(answers.tolist())])
        self._live = None
        self.may_have_changed = True

    def describe(self) -> dict[str, Any]:
        described = super().describe() | {"identified": self._live is None}
        if self._live is not None:
            described["fingerprint"] = self._live.fingerprint(self.labels.values)
        return described


def as_probabilities(scores: Array) -> Array:
    """Each row as probabilities, whose largest is where the largest score was."""
    with np.errstate(all="ignore"):
        totals = scores.sum(axis=1, keepdims=True)
        non_negative = (scores >= 0).all(axis=1, keepdims=True)
        normalised = non_negative & (np.abs(totals - 1) < _SUM_TOLERANCE)
        probabilities = np.where(normalised, scores / totals, softmax(scores, axis=1))

    # Rounding can turn a narrow lead into a tie, which would go to the earlier class.
    return with_winners(probabilities, scores.argmax(axis=1))


def logit_as_two_classes(logits: Array) -> Array:
    """[texts, 1] as [texts, 2], where the second class wins above zero."""
    return np.concatenate([np.zeros_like(logits), logits], axis=1)


def given_labels(labels: Any, classes: int) -> Labels:
    """The user's `labels=`, which may be a list, an array, a tensor or a column of a frame."""
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise InputError(
            f"--labels is a {type(labels).__name__}. Give a list with one name for each class, in "
            "the order of the model's scores."
        )
    values = [_plain_label(label) for label in labels]
    if len(values) != classes:
        raise InputError(
            f"--labels has {len(values)} names, and the model has {classes} classes. Give one name "
            "for each class, in the order of its scores."
        )
    named = Labels(values)
    for index, value in enumerate(values):
        if named.index(value) != index:
            raise InputError(f"--labels has {excerpt(value)} twice. Give each class its own name.")
    return named


def _plain_label(label: Any) -> Label:
    """NumPy's and torch's scalars as Python's, which results can store."""
    value = label.tolist() if hasattr(label, "tolist") else label
    if not isinstance(value, Label):
        raise InputError(
            f"--labels holds {excerpt(label)}. A class's name is a string or a number."
        )
    return value
