"""A model with a normaliser before it or a threshold after it. That is another model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..labels import Label, Labels
from ..models.base import SMOOTHING, Classifier, with_winners
from ..results import EXHAUSTIVE
from ..results.types import Details
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from ..threats.evasion.model import HiddenCharacters
from ..threats.evasion.normalising import Normaliser
from ..threats.model import ThreatModel

PROOF = "normalise"


class Adapted(Classifier):
    """`normaliser`, then `base`, then the question whether `flag` has the probability `threshold`.

    Of a model with a probability for each of several labels, it keeps that of `flag` alone.
    """

    kind = "adapted"
    bounds = (EXHAUSTIVE, SMOOTHING)
    external = True

    def __init__(
        self,
        base: Classifier,
        flag: Label | None,
        threshold: float | None,
        normaliser: Normaliser | None,
    ) -> None:
        if SMOOTHING in base.bounds and not base.external:
            raise InputError(
                f"{base.name} answers by a vote, so it takes neither --threshold nor --normalise."
            )
        self.base = base
        self.threshold = threshold
        self.normaliser = normaliser
        self._column = self.flag = None if flag is None else base.labels.index(flag, "--flag")
        self._is_one_label = self._column is not None and base.scores_each_label
        labels = base.labels
        if self._column is not None and self._is_one_label:
            labels = _one_label(base.labels, self._column)
            self.flag = 1
        super().__init__(labels, base.threat)
        self.name = base.name
        self.inner_threat = base.inner_threat if base.external else base.threat
        for name in ("max_words", "deterministic", "may_read_its_batch", "takes_pairs"):
            setattr(self, name, getattr(base, name))
        if normaliser:
            self.max_words = None  # Words of invisible letters take no token.
        self.longest_text = base.longest_text
        self._steps = {
            "flag": flag if threshold is not None or self._is_one_label else None,
            "threshold": threshold,
            "normaliser": normaliser and fingerprint(normaliser.content),
        }
        self.fingerprint = self._fingerprint_over(base.fingerprint)

    def _fingerprint_over(self, base: str) -> str:
        column = None if self._steps["flag"] is None else self._column
        return fingerprint([base, self._steps | {"flag": column}])

    def _read(self, texts: Sequence[str]) -> Sequence[str]:
        return list(map(self.normaliser, texts)) if self.normaliser else texts

    def _scores(self, method: str, texts: Sequence[str]) -> Array:
        if self._is_one_label:
            flagged = self.base.label_probabilities(self._read(texts))[:, self._column]
            scores = np.column_stack([1 - flagged, flagged])
        else:
            scores = getattr(self.base, method)(self._read(texts))
        if self.threshold is None or self.flag is None:
            return scores
        return _at_threshold(scores, self.flag, self.threshold)

    def scores(self, texts: Sequence[str]) -> Array:
        return self._scores("scores", texts)

    def independent_scores(self, texts: Sequence[str]) -> Array:
        if self._is_one_label and not self.deterministic:
            return np.concatenate([self.scores([text]) for text in texts])
        return self._scores("independent_scores", texts)

    def bulk_scores(self, texts: Sequence[str]) -> Array:
        return self._scores("bulk_scores", texts)

    def probability(self, scores: Array, own: int) -> float:
        """The base model's own, by the inverse of `_at_threshold`."""
        if self.threshold is None or self.flag is None:
            return scores[own]
        others = np.delete(scores, self.flag)
        odds = scores[self.flag] * self.threshold, others.max() * (1 - self.threshold)
        flagged = odds[0] / sum(odds)
        return flagged if own == self.flag else (1 - flagged) * scores[own] / others.sum()

    def for_pairs(self) -> Classifier:
        return self if self.threat.change else super().for_pairs()

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return self.base.input_keys(self._read(texts))

    @property
    def allowance(self) -> float:
        return self.base.allowance

    def move_to(self, device: str) -> None:
        self.base.move_to(device)

    def record_details(self, text: str) -> Details:
        return self.base.record_details(self._read([text])[0])

    def unread_words(self, text: str) -> int:
        return self.base.unread_words(self._read([text])[0])

    @property
    def given(self) -> Classifier:
        return self.base.given

    def with_own_proofs(self) -> Classifier | None:
        """The base model with the threshold built in, if it is of a kind that allows that."""
        if self.normaliser or self.threshold is None or self.flag is None:
            return None
        return self.base.with_threshold(self.flag, self.threshold)

    def describe(self) -> dict[str, Any]:
        """The base model is where `check` looks for it, and `adapted` says how to wrap it again."""
        base = self.base.describe()
        return base | {
            "fingerprint": self._fingerprint_over(base["fingerprint"]),
            "labels": self.labels.values,
            "origin": base["origin"] and self._origin(base["origin"]),
            "base": {"fingerprint": base["fingerprint"], "labels": base["labels"]},
            "adapted": self._steps,
        }

    def _origin(self, base: dict[str, Any]) -> dict[str, Any]:
        method = base["method"] + " normalised" * bool(self.normaliser)
        return base | {"recipe": self._fingerprint_over(base["recipe"]), "method": method}


def undoes(model: Classifier, threat: ThreatModel) -> bool:
    """Whether the model reads every string of the threat as the text itself."""
    normaliser = model.normaliser if isinstance(model, Adapted) else None
    if normaliser is None or not isinstance(threat, HiddenCharacters):
        return False
    return normaliser.content == threat.characters.normaliser.content


def _one_label(labels: Labels, column: int) -> Labels:
    """Data may have a column of 0 and 1 for the label, or give the name of one label."""
    names = [labels.name(index) for index in range(len(labels))]
    names = [f"label {name}" if name.lstrip("-").isdigit() else name for name in names]
    flag = names.pop(column)
    note(f"The model scores each label by itself. This run is about {excerpt(flag)}, or not.")
    return Labels.one_against(flag, names)


def _at_threshold(scores: Array, flag: int, threshold: float) -> Array:
    """Scores in which `flag` leads just where its probability reaches the threshold.

    Its lead over the best other class is its odds, divided by the threshold's.
    """
    others = scores.copy()
    others[:, flag] = 0
    best = others.max(axis=1, keepdims=True)
    moved = others / np.where(best > 0, best, 1) * others.sum(axis=1, keepdims=True) * threshold
    moved[:, flag] = scores[:, flag] * (1 - threshold)
    others[:, flag] = -1
    winners = np.where(scores[:, flag] >= threshold, flag, others.argmax(axis=1))
    return with_winners(moved / moved.sum(axis=1, keepdims=True), winners)
