"""A model from elsewhere, smoothed by random substitution with no training."""

from collections.abc import Sequence
from typing import Any

from ..models.base import Classifier
from ..smoothing.open_sets import describe_sets, sets_for
from ..smoothing.substitution import (
    DEFAULT_SET_SIZE,
    Substitution,
)
from ..smoothing.substitution_model import SubstitutionSmoothed
from ..support.arrays import Array
from ..support.files import fingerprint
from ..synonyms.graph import table_words
from ..threats.evasion.model import refuse_disguise
from ..threats.model import ThreatModel


class SmoothedBlackBox(SubstitutionSmoothed):
    """Any classifier, smoothed untrained. Certificates are about the vote, not about `base`."""

    kind = "smoothed-black-box"

    def __init__(self, base: Classifier, threat: ThreatModel, max_words: int | None) -> None:
        refuse_disguise(threat, "Smoothing")
        sets = sets_for(threat, DEFAULT_SET_SIZE)
        super().__init__(Substitution(sets, threat.words, max_words), base.labels, threat)
        self._base = base
        self.deterministic = base.deterministic
        self.name = f"{base.name}, smoothed"
        self.fingerprint = self._fingerprint_over(base.fingerprint)

    def base_scores(self, texts: Sequence[str]) -> Array:
        return self._base.independent_scores(texts)

    def move_to(self, device: str) -> None:
        self._base.move_to(device)

    def unread_words(self, text: str) -> int:
        return self._base.unread_words(text)

    @property
    def given(self) -> Classifier:
        return self._base.given

    def describe(self) -> dict[str, Any]:
        base = self._base.describe()
        commit = {"commit": base["commit"]} if "commit" in base else {}
        return super().describe() | {
            **commit,
            "fingerprint": self._fingerprint_over(base["fingerprint"]),
            "identified": base.get("identified", True),
            "noise": self._describe_noise(),
        }

    def _describe_noise(self) -> dict[str, Any]:
        """With the threat, this is enough to derive each text's threshold without the model."""
        return {
            **describe_sets(self.threat),
            "max_words": self.noise.max_words,
            "set_size": DEFAULT_SET_SIZE,
            "words": self.threat.describe()["words"],
        }

    def _fingerprint_over(self, base_fingerprint: str) -> str:
        # The noise lower-cases words without synonyms too, which a table's fingerprint leaves out.
        words = sorted(table_words(self.threat.table))
        return fingerprint([base_fingerprint, self._describe_noise(), words])
