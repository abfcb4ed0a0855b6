"""What every kind of model offers to the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from ..labels import Labels
from ..results import EXHAUSTIVE
from ..results.types import Details
from ..support.arrays import Array
from ..support.errors import InputError
from ..support.limits import MAX_TEXT_CHARACTERS
from ..threats.model import ThreatModel
from .storage import Parts

# The bound of a model that answers by a vote.
SMOOTHING = "smoothing"
_LEAST_PROBABILITY = 1e-300


class Classifier(ABC):
    """A text classifier, with the threat model that it was built for."""

    # Names the class in a model's folder and in results.
    kind: ClassVar[str]
    # The names that `--bound` takes.
    bounds: ClassVar[tuple[str, ...]] = (EXHAUSTIVE,)
    # A model from elsewhere has no table of its own, and no certificate until it is smoothed.
    external: ClassVar[bool] = False
    # The threat of the model of ours that such a model is wrapped around, if there is one.
    inner_threat: ThreatModel | None = None
    # The model cannot read words past this many, if it has such a limit and we know it.
    max_words: int | None = None
    # Whether one string is known to get the same scores every time.
    deterministic: bool = True
    # Whether its code is the user's, which could let one string of a batch change another's scores.
    may_read_its_batch: bool = False
    # Whether it could answer differently from an earlier model with the same fingerprint.
    may_have_changed: bool = False
    # Whether its interface also takes a pair of texts.
    takes_pairs: bool = False
    # A text with more characters is refused.
    longest_text: int = MAX_TEXT_CHARACTERS
    # The class that it was built to catch, if it is a filter.
    flag: int | None = None
    # Whether its scores can be read as a probability for each label, of which a text has several.
    scores_each_label: bool = False

    def __init__(self, labels: Labels, threat: ThreatModel) -> None:
        self.labels = labels
        self.threat = threat
        # Whoever loads the model says what it is called and how it was trained.
        self.name = self.kind
        self.fingerprint = self.kind
        self.folder: str | None = None
        self.history: list[dict[str, Any]] = []
        self.origin: dict[str, Any] | None = None

    @abstractmethod
    def scores(self, texts: Sequence[str]) -> Array:
        """[texts, classes] in float64. Rows add up to 1, and the same text gives the same row."""

    def independent_scores(self, texts: Sequence[str]) -> Array:
        """Scores that may be counted as independent votes, even if the model is random."""
        return self.scores(texts)

    def bulk_scores(self, texts: Sequence[str]) -> Array:
        """`scores` for many texts, in the quickest way that differs from it only by rounding."""
        return self.scores(texts)

    def margins(self, texts: Sequence[str], own: int) -> Array:
        """[texts]: the lead of class `own`, in any unit. It steers a search, and proves nothing."""
        return margins(self.bulk_scores(texts), own)

    def probability(self, scores: Array, own: int) -> float:
        """What a record gives as the probability of class `own`, from a row of `scores`."""
        return scores[own]

    def label_probabilities(self, texts: Sequence[str]) -> Array:
        """[texts, labels], if it `scores_each_label`."""
        raise NotImplementedError(f"A {self.kind} model chooses one class for a text.")

    def refuse_several_labels(self) -> None:
        """Raise `InputError` if it is known not to choose one class for each text."""
        return None

    def for_pairs(self) -> "Classifier":
        """This model, reading each string as the two texts of a pair."""
        raise InputError(
            f"{self.name} is a {self.kind} model, which cannot take pairs of texts. Give a model "
            "that was trained on pairs, or join the two texts with --text-column A,B."
        )

    def with_threshold(self, flag: int, probability: float) -> "Classifier | None":
        """A model of this kind that gives class `flag` from just that probability on, or None."""
        return None

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        """A key for each text. Two texts have the same one only if the model reads them alike."""
        return texts

    def word_key(self, word: str) -> Hashable:
        """Two words have the same key only if the model reads them alike in every text."""
        return word

    @property
    def allowance(self) -> float:
        """How far rounding can move a margin, where that has been derived. Otherwise 0."""
        return 0.0

    def move_to(self, device: str) -> None:
        """Compute `scores` on that torch device."""
        if device != "cpu":
            raise InputError(
                f"This {self.kind} model cannot run on '{device}'. Leave out --device."
            )

    def record_details(self, text: str) -> Details:
        """What every record of this text says, whichever job makes it."""
        unread = self.unread_words(text)
        return {"unread_words": unread} if unread else {}

    def unread_words(self, text: str) -> int:
        """How many of the text's words lie past the point where the model is known to cut it."""
        return 0

    def review_scores(self, gated: bool = False) -> None:
        """After a run, tell the user what its scores showed about the model. It may bar a gate."""
        return None

    @property
    def given(self) -> "Classifier":
        """The model as the user gave it, before it was smoothed without training."""
        return self

    def describe(self) -> dict[str, Any]:
        """The `model` entry of a run's summary."""
        return {
            "name": self.name,
            "folder": self.folder,
            "kind": self.kind,
            "fingerprint": self.fingerprint,
            "labels": self.labels.values,
            "history": self.history,
            "origin": self.origin,
        }

    def word_vectors(self) -> dict[str, Array]:
        raise InputError(f"Only a TextCNN gives its word vectors, and this is a {self.kind} model.")

    def tokens(self, text: str) -> list[str]:
        """The units that `gradient` has a row for."""
        return self.threat.words.split(text)

    def gradient(self, text: str) -> tuple[Array, Array]:
        """The tokens' ids, and the gradient of the predicted class's loss by their embeddings."""
        raise NotImplementedError(f"A {self.kind} model has no gradient.")

    def parts(self) -> Parts:
        raise NotImplementedError(f"A {self.kind} model cannot be stored.")

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "Classifier":
        """The inverse of `parts`."""
        raise NotImplementedError(f"A {cls.kind} model cannot be stored.")


def with_winners(probabilities: Array, winners: Array) -> Array:
    """Change each row, where needed, so that its winner's probability is the largest by a hair."""
    behind = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    highest = probabilities[behind].max(axis=1)
    probabilities[behind, winners[behind]] = np.nextafter(highest, np.inf)
    return probabilities


def margins(scores: Array, own: int) -> Array:
    """For each row of probabilities, the lead of class `own` over its nearest rival, in logits."""
    logits = np.log(np.maximum(scores, _LEAST_PROBABILITY))
    return logits[..., own] - np.delete(logits, own, axis=-1).max(axis=-1)


def needless_labels(names: object) -> InputError:
    return InputError(
        f"--labels is for a model without class names, and this one has {names}. Leave it out, "
        "or rename the data's with --label-map."
    )


def own_classifier(wrapper: Any) -> Classifier | None:
    """The model inside what `Model.wrapper()` returned, and None for any other object.

    A subclass of that wrapper, or a wrapper around it, may change the texts or the answers. It is
    the user's model, whatever its `.model` is. So the mark must be on the object's very class.
    """
    is_ours = vars(type(wrapper)).get("passes_texts_unchanged", False)
    return wrapper.model if is_ours else None
