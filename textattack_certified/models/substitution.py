"""UniT Type I: classifiers smoothed by random substitution."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..labels import Labels
from ..smoothing.open_sets import OpenSets, describe_sets, sets_for
from ..smoothing.substitution import (
    DEFAULT_SET_SIZE,
    PerturbationSets,
    Substitution,
    describe_ceiling,
    shift,
)
from ..smoothing.votes import generator
from ..support.arrays import Array, length_groups
from ..support.files import fingerprint
from ..threat.model import ThreatModel
from .base import Classifier, Parts
from .cuts import words_past_the_cut
from .encoder import TOKENS_AT_ONCE, Encoder, padded
from .precision import full_precision
from .registry import register_model
from .smoothed import Requirement, Sampler, SmoothedClassifier

_WORDS_FILE = "vocabulary.json"
# Under WordNet the sets follow from the stored threat and this setting.
_OPEN_SET_SIZE = "open_set_size"
_DRAWS_AT_ONCE = 1024
_MAX_CACHED_CHARACTERS = 50_000_000


class SubstitutionSmoothed(SmoothedClassifier):
    """The vote of a base classifier over copies of a text whose words are replaced at random."""

    def __init__(self, noise: Substitution, labels: Labels, threat: ThreatModel) -> None:
        super().__init__(labels, threat)
        self.noise = noise

    @abstractmethod
    def base_scores(self, texts: Sequence[str]) -> Array:
        """[texts, classes]. The guarantee holds for any function, so it may truncate the texts."""

    def unsmoothed_scores(self, text: str) -> Array:
        return self.base_scores([text])

    def sampler(self, text: str, rng: np.random.Generator) -> Sampler:
        cache: dict[str, Array] = {}

        def sample(count: int) -> Array:
            batches = []
            for first in range(0, count, _DRAWS_AT_ONCE):
                drawn = self.noise.draw(text, min(_DRAWS_AT_ONCE, count - first), rng)
                if self.deterministic:
                    batches.append(self._cached_scores(drawn, cache))
                else:
                    # Reusing a random answer would count one vote many times.
                    batches.append(self.base_scores(drawn))
            return np.concatenate(batches)

        return sample

    def _cached_scores(self, drawn: Sequence[str], cache: dict[str, Array]) -> Array:
        """A string that is drawn again is evaluated once, and counted each time."""
        if len(cache) * len(drawn[0]) > _MAX_CACHED_CHARACTERS:
            cache.clear()
        new = [string for string in dict.fromkeys(drawn) if string not in cache]
        if new:
            cache.update(zip(new, self.base_scores(new), strict=True))
        return np.stack([cache[string] for string in drawn])

    def requirement(self, text: str, threat: ThreatModel) -> Requirement:
        """Swaps lower a class's probability by at most q, so above 1/2 + q it keeps a majority."""
        q = shift(self.noise.overlaps(text, threat), threat.max_swaps)
        reason = None
        if q == 1 and not threat.is_table:
            reason = self.noise.reason_without_overlap(text, threat)
        return Requirement(min(1.0, 0.5 + q), {"q": q}, reason)

    def describe_ceiling(self, texts: Iterable[str], threat: ThreatModel, reach: float) -> str:
        return describe_ceiling(self.noise, texts, threat, reach)


@register_model
class SubstitutionModel(SubstitutionSmoothed):
    """A transformer that was trained under the noise."""

    kind = "unit-substitution"

    def __init__(
        self,
        encoder: Encoder,
        sets: PerturbationSets | OpenSets,
        labels: Labels,
        threat: ThreatModel,
    ) -> None:
        noise = Substitution(sets, threat.words, encoder.max_text_tokens)
        super().__init__(noise, labels, threat)
        self.encoder = encoder
        self._sets = sets

    def encode(self, texts: Sequence[str]) -> list[Array]:
        """The token ids that the encoder reads for each text."""
        return [self.encoder.with_special_tokens(ids) for ids in self.encoder.pieces(texts)]

    def unread_words(self, text: str) -> int:
        if len(self.encoder.pieces([text])[0]) <= self.encoder.max_text_tokens:
            return 0
        return words_past_the_cut(text, lambda part: self.encode([part])[0].tolist())

    def representations(self, texts: Sequence[str]) -> Array:
        """z for each text as it is, without noise."""
        encoder = self.encoder
        device = encoder.embedding.device
        encoded = self.encode(texts)
        found = np.empty((len(texts), encoder.dense.out_features), np.float32)
        with full_precision(device):
            for group in length_groups([len(ids) for ids in encoded], TOKENS_AT_ONCE):
                ids, mask = padded([encoded[index] for index in group], device)
                found[group] = encoder(encoder.embedding[ids], mask).cpu().numpy()
        return found

    def noisy_representations(self, text: str, draws: int, seed: int) -> Array:
        noisy = self.noise.draw(text, draws, generator(text, seed, "show"))
        return self.representations([text, *noisy])

    def base_scores(self, texts: Sequence[str]) -> Array:
        weight = self.encoder.head.weight.detach().cpu().numpy()
        bias = self.encoder.head.bias.detach().cpu().numpy()
        return np.einsum("nh,ch->nc", self.representations(texts), weight) + bias

    def parts(self) -> Parts:
        parts = self.encoder.parts()
        if isinstance(self._sets, OpenSets):
            parts.settings[_OPEN_SET_SIZE] = self._sets.size
            return parts
        for name, array in self._sets.arrays.items():
            parts.tensors[f"sets.{name}"] = array
        parts.files[_WORDS_FILE] = self._sets.words
        return parts

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "SubstitutionModel":
        encoder = Encoder.assemble(parts, len(labels))
        if _OPEN_SET_SIZE in parts.settings:
            return cls(encoder, OpenSets(threat, parts.settings[_OPEN_SET_SIZE]), labels, threat)
        sets = PerturbationSets(
            parts.files[_WORDS_FILE],
            parts.tensors["sets.set_of"],
            parts.tensors["sets.starts"],
            parts.tensors["sets.members"],
        )
        return cls(encoder, sets, labels, threat)


class SmoothedBlackBox(SubstitutionSmoothed):
    """Any classifier, smoothed untrained. Certificates are about the vote, not about `base`."""

    kind = "smoothed-black-box"

    def __init__(self, base: Classifier, threat: ThreatModel, max_words: int | None) -> None:
        sets = sets_for(threat, DEFAULT_SET_SIZE)
        super().__init__(Substitution(sets, threat.words, max_words), base.labels, threat)
        self._base = base
        self.deterministic = base.deterministic
        self.name = f"{base.name}, smoothed"
        self.fingerprint = self._fingerprint_over(base.fingerprint)

    def base_scores(self, texts: Sequence[str]) -> Array:
        return self._base.independent_scores(texts)

    def unread_words(self, text: str) -> int:
        return self._base.unread_words(text)

    @property
    def given(self) -> Classifier:
        return self._base.given

    def describe(self) -> dict[str, Any]:
        base = self._base.describe()
        return super().describe() | {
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
        words = sorted(self.threat.table.words())
        return fingerprint([base_fingerprint, self._describe_noise(), words])
