"""UniT Type I: a transformer smoothed by random substitution."""

from collections.abc import Sequence

import numpy as np

from ..labels import Labels
from ..models.cuts import words_past_the_cut
from ..models.devices import Placement
from ..models.precision import full_precision
from ..models.storage import Parts
from ..models.token_limit import TOKENS_AT_ONCE, TokenLimit
from ..smoothing.open_sets import OpenSets
from ..smoothing.substitution import (
    PerturbationSets,
    Substitution,
)
from ..smoothing.substitution_model import SubstitutionSmoothed
from ..smoothing.votes import generator
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .encoder import Encoder, padded

_WORDS_FILE = "vocabulary.json"
# Under WordNet the sets follow from the stored threat and this setting.
_OPEN_SET_SIZE = "open_set_size"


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
        self._placement = Placement(encoder)
        self._limit = TokenLimit(TOKENS_AT_ONCE)
        self._sets = sets

    def encode(self, texts: Sequence[str]) -> list[Array]:
        """The token ids that the encoder reads for each text."""
        return [self.encoder.with_special_tokens(ids) for ids in self.encoder.pieces(texts)]

    def move_to(self, device: str) -> None:
        self._placement.move_to(device)

    def unread_words(self, text: str) -> int:
        if len(self.encoder.pieces([text])[0]) <= self.encoder.max_text_tokens:
            return 0
        return words_past_the_cut(text, lambda part: self.encode([part])[0].tolist())

    def representations(self, texts: Sequence[str]) -> Array:
        """z for each text as it is, without noise."""
        encoder = self.encoder
        device = self._placement.device()
        encoded = self.encode(texts)

        def represent(group: Array) -> Array:
            ids, mask = padded([encoded[index] for index in group], device)
            return encoder(encoder.embedding[ids], mask).cpu().numpy()

        with full_precision(device):
            return self._limit.rows([len(ids) for ids in encoded], represent)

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
