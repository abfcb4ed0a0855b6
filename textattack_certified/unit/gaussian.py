"""UniT Type II: a transformer smoothed by Gaussian noise on its word vectors."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..labels import Labels
from ..models.devices import Placement
from ..models.precision import full_precision
from ..models.storage import Parts
from ..models.token_limit import TOKENS_AT_ONCE, TokenLimit
from ..smoothing.model import NoisyScores, Requirement, SmoothedClassifier
from ..support.arrays import Array
from ..support.errors import excerpt
from ..support.huggingface import mean_rows
from ..synonyms.graph import table_words
from ..synonyms.listing import synonyms_for
from ..threats.model import ThreatModel
from ..threats.words import fold_case
from .encoder import Encoder
from .gaussian_noise import certified_radius, needed_radius, threshold

_WORDS_FILE = "vocabulary.json"
_MAX_CACHED_CHUNKS = 200_000
# This entry of a model's words owns the row of every word that is not listed.
_ANY_OTHER_WORD = ""
# WordNet's synonyms bring these with them, as `Dr.` and `'tween` do.
_WORDNET_MARKS = ".'"
# Under WordNet, a word that is rarer than this in training trains the row of any other word.
_LEAST_COUNT = 2


class GaussianModel(SmoothedClassifier):
    """Each of `words` has one embedding row of its own, after the rows of the encoder's pieces.

    A swap between two such words changes one vector and nothing else. The number of tokens stays
    the same, and so does the place where a long text is cut. Other words, and punctuation, are
    split into the encoder's pieces. `length` is the norm at which the encoder gets each vector.

    WordNet has synonyms for words that no list foresees. A model for it reads all unlisted words as
    one further row, and does not read the `ignored` marks between words.
    """

    kind = "unit-gaussian"

    def __init__(
        self,
        encoder: Encoder,
        words: Sequence[str],
        sigma: float,
        length: float,
        labels: Labels,
        threat: ThreatModel,
        ignored: str = "",
    ) -> None:
        super().__init__(labels, threat)
        self.encoder = encoder
        self._placement = Placement(encoder)
        self._limit = TokenLimit(TOKENS_AT_ONCE)
        self.sigma = sigma
        self.length = length
        self.ignored = ignored
        self._without_ignored = str.maketrans("", "", ignored)
        first_word_row = len(encoder.embedding) - len(words)
        self.rows = {word: row for row, word in enumerate(words, first_word_row)}
        self._pieces: dict[str, list[int]] = {}

    @classmethod
    def untrained(
        cls,
        encoder: Encoder,
        sigma: float,
        labels: Labels,
        threat: ThreatModel,
        texts: Iterable[str] = (),
        private: frozenset[str] = frozenset(),
    ) -> "GaussianModel":
        """Words start from the mean of their pieces, and all vectors at a mean length of 1.

        Under WordNet, the words of the training `texts` get rows, and so do their synonyms.
        `private` words get none.
        """
        words = sorted(table_words(threat.table) | (_wordnet_words(threat, texts) - private))
        pieces = encoder.embedding.numpy()
        means = mean_rows(pieces, encoder.pieces([f" {word}" for word in words]))
        ignored = ""
        if threat.wordnet_rules:
            words.append(_ANY_OTHER_WORD)
            means = np.concatenate([means, pieces.mean(axis=0, keepdims=True)])
            ignored = _WORDNET_MARKS
        length = float(np.linalg.norm(pieces, axis=1).mean())
        encoder.embedding = torch.from_numpy(np.concatenate([pieces, means]) / length)
        return cls(encoder, words, sigma, length, labels, threat, ignored)

    def encode(
        self, text: str, number_of: Callable[[str], int | None] | None = None
    ) -> tuple[Array, list[str]]:
        """The rows that the encoder reads, and the words that begin before the cut.

        Training numbers the words that have rows in its own way, with `number_of`.
        """
        number_of = number_of or self.row_of
        rows: list[int] = []
        words = []
        end_of_last_word = 0
        for start, stop in self.threat.words.spans(text):
            rows += self._pieces_between_words(text[end_of_last_word:start])
            if len(rows) >= self.encoder.max_text_tokens:
                break
            word = text[start:stop]
            own_row = number_of(word)
            rows += self._pieces_of(f" {word}") if own_row is None else [own_row]
            words.append(word)
            end_of_last_word = stop
        else:
            rows += self._pieces_between_words(text[end_of_last_word:])
        return self.encoder.with_special_tokens(rows), words

    def move_to(self, device: str) -> None:
        self._placement.move_to(device)

    def unread_words(self, text: str) -> int:
        return len(self.threat.words.split(text)) - len(self.encode(text)[1])

    def row_of(self, spelling: str) -> int | None:
        """The one row that a word or a swap is read as, or None if it is read in any other way."""
        word = spelling.strip(self.ignored)
        if not self.threat.words.is_word(word):
            return None
        return self.rows.get(fold_case(word), self.rows.get(_ANY_OTHER_WORD))

    def _pieces_between_words(self, gap: str) -> list[int]:
        return self._pieces_of(gap.translate(self._without_ignored).strip())

    def _pieces_of(self, chunk: str) -> list[int]:
        if chunk not in self._pieces:
            if len(self._pieces) > _MAX_CACHED_CHUNKS:
                self._pieces.clear()
            self._pieces[chunk] = self.encoder.pieces([chunk])[0]
        return self._pieces[chunk]

    def represent(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        """z. Every vector, noise and all, is first rescaled to the encoder's usual length."""
        rescaled = torch.nn.functional.normalize(vectors, dim=-1) * self.length
        return self.encoder(rescaled, mask)

    def unsmoothed_scores(self, text: str) -> Array:
        return self._scores(text, lambda _, vectors: vectors[None])(1)

    def sampler(self, text: str, rng: np.random.Generator) -> NoisyScores:
        def noisy(count: int, vectors: Tensor) -> Tensor:
            noise = _standard_normal((count, *vectors.shape), vectors.device, rng)
            noise[:, 0] = noise[:, -1] = 0  # No swap touches the two special tokens.
            return vectors + self.sigma * noise

        return self._scores(text, noisy)

    def _scores(self, text: str, copies: Callable[[int, Tensor], Tensor]) -> NoisyScores:
        """`copies` makes so many inputs [count, tokens, size] from the text's vectors."""
        encoder = self.encoder
        device = self._placement.device()
        rows, _ = self.encode(text)

        def score(groups: list[Array]) -> Array:
            vectors = encoder.embedding[torch.as_tensor(rows, device=device)]
            parts = [encoder.head(self.represent(copies(len(each), vectors))) for each in groups]
            return torch.cat(parts).cpu().numpy()

        def sample(count: int) -> Array:
            with full_precision(device):
                return self._limit.run([len(rows)] * count, score)

        return sample

    def requirement(self, text: str, threat: ThreatModel) -> Requirement:
        """The certified radius must reach the farthest text that the swaps can make."""
        _, words = self.encode(text)
        if threat.max_swaps == 0:
            words = []
        elif reason := self._reason_cut_could_move(text, len(words), threat):
            return Requirement(1.0, reason=reason)
        squared_distances = {}
        for word in dict.fromkeys(words):
            swaps = threat.candidates(word)
            if not swaps:
                continue
            for spelling in (word, *swaps):
                if self.row_of(spelling) is None:
                    reason = f"{excerpt(spelling)} has no vector of its own in this model"
                    return Requirement(1.0, reason=reason)
            squared_distances[word] = self._largest_squared_distance(word, swaps)
        if not np.isfinite(list(squared_distances.values())).all():
            return Requirement(1.0, reason="a word's vector is not finite")

        # A word that occurs twice can be swapped twice.
        by_position = [squared_distances[word] for word in words if word in squared_distances]
        radius = needed_radius(by_position, threat.max_swaps)
        return Requirement(threshold(radius, self.sigma), {"needed_radius": radius})

    def _reason_cut_could_move(self, text: str, read: int, threat: ThreatModel) -> str | None:
        """The first unread word could become `'tween`, whose mark joins the punctuation before."""
        for word in self.threat.words.split(text)[read : read + 1]:
            for swap in threat.candidates(word):
                first_character = swap.lstrip(self.ignored)[:1]
                if not self.threat.words.is_word(first_character):
                    return f"the swap {excerpt(swap)} would add a mark where the text is cut"
        return None

    def _largest_squared_distance(self, word: str, swaps: Sequence[str]) -> float:
        rows = [self.row_of(spelling) for spelling in (word, *swaps)]
        vectors = self.encoder.embedding[rows].cpu().numpy().astype(np.float64)
        return float(np.square(vectors[1:] - vectors[0]).sum(axis=1).max())

    def evidence(self, lower: float) -> dict[str, Any]:
        return {"radius": certified_radius(lower, self.sigma)}

    def parts(self) -> Parts:
        parts = self.encoder.parts()
        parts.settings |= {"sigma": self.sigma, "length": self.length}
        if self.ignored:
            parts.settings["ignored"] = self.ignored
        parts.files[_WORDS_FILE] = list(self.rows)
        return parts

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "GaussianModel":
        encoder = Encoder.assemble(parts, len(labels))
        settings = parts.settings
        words = parts.files[_WORDS_FILE]
        ignored = settings.get("ignored", "")
        return cls(encoder, words, settings["sigma"], settings["length"], labels, threat, ignored)


def _standard_normal(
    shape: tuple[int, ...], device: torch.device, rng: np.random.Generator
) -> Tensor:
    """A GPU draws its own, from a seed of `rng`'s, since a CPU would keep it waiting."""
    if device.type == "cpu":
        return torch.from_numpy(rng.standard_normal(shape, np.float32))
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
    return torch.randn(shape, generator=generator, device=device, dtype=torch.float32)


def _wordnet_words(threat: ThreatModel, texts: Iterable[str]) -> set[str]:
    """In lower case, the words that recur in the texts and their synonyms, if WordNet is used."""
    if not threat.wordnet_rules:
        return set()
    spellings = Counter(word for text in texts for word in threat.words.split(text))
    counts = Counter(map(fold_case, spellings.elements()))
    recurring = [word for word in spellings if counts[fold_case(word)] >= _LEAST_COUNT]
    return table_words(synonyms_for(threat, recurring)).union(map(fold_case, recurring))
