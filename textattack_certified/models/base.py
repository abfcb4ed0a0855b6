"""What every kind of model offers to the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..labels import Labels
from ..support.arrays import Array
from ..threat.model import ThreatModel


@dataclass
class Parts:
    """A model taken apart for storing: its settings, its arrays and further JSON files by name."""

    settings: dict[str, Any]
    tensors: dict[str, Array]
    files: dict[str, Any] = field(default_factory=dict)


class Classifier(ABC):
    """A text classifier, with the threat model that it was built for."""

    kind: ClassVar[str]
    # A model from elsewhere has no table of its own, and no certificate until it is smoothed.
    external: ClassVar[bool] = False

    def __init__(self, labels: Labels, threat: ThreatModel) -> None:
        self.labels, self.threat = labels, threat
        # Whoever loads the model says what it is called and how it was trained.
        self.name = self.fingerprint = self.kind
        self.folder: str | None = None
        self.history: list[dict[str, Any]] = []

    @abstractmethod
    def scores(self, texts: Sequence[str]) -> Array:
        """[texts, classes] in float64. Rows add up to 1, and the same text gives the same row."""

    def tokens(self, text: str) -> list[str]:
        """The units that `gradient` has a row for."""
        return self.threat.words.split(text)

    def gradient(self, text: str) -> tuple[Array, Array]:
        """The tokens' ids, and the gradient of the predicted class's loss by their embeddings."""
        raise NotImplementedError(f"A {self.kind} model decides by a vote, which has no gradient.")

    def parts(self) -> Parts:
        raise NotImplementedError(f"A {self.kind} model cannot be stored.")

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "Classifier":
        """The inverse of `parts`."""
        raise NotImplementedError(f"A {cls.kind} model cannot be stored.")
