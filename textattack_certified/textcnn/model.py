"""A trained TextCNN. It *is* its stored weights evaluated in float64.

`proofs.network` is that definition, and this class computes it quickly.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from ..kernels.batch import Batch
from ..labels import Labels
from ..models.base import Classifier
from ..models.storage import Parts
from ..results import EXHAUSTIVE
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .kernels.evaluator import Evaluator
from .kernels.shape import Convolutions
from .kernels.weights import Weights
from .proofs.network import at_threshold
from .proofs.vocabulary import UNKNOWN
from .reading import IndexedVocabulary

# An evaluator keeps word terms between calls, so two threads must not use one at once.
_EVALUATING = Lock()


class TextCNN(Classifier):
    kind = "textcnn"
    bounds = ("ibp", "window", "exact", EXHAUSTIVE)

    def __init__(
        self,
        weights: Weights,
        vocabulary: IndexedVocabulary,
        labels: Labels,
        threat: ThreatModel,
        punctuation: str = "",
    ) -> None:
        super().__init__(labels, threat)
        if not weights.fits(vocabulary.size, len(labels)):
            raise ValueError("the weights do not fit the architecture and the vocabulary")
        self.weights = weights
        self.vocabulary = vocabulary
        self.punctuation = punctuation
        self.splitter = threat.splitter(punctuation)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "evaluator"}

    def tokens(self, text: str) -> list[str]:
        return self.splitter.split(text)

    def word_vectors(self) -> dict[str, Array]:
        vectors = self.weights.embedding[UNKNOWN + 1 :].astype(np.float32)
        return dict(zip(self.vocabulary.words, vectors, strict=True))

    def logits(self, texts: Sequence[Sequence[str]]) -> Array:
        """[texts, classes] for lists of tokens."""
        return self.logits_of_rows([self.vocabulary.encode(tokens) for tokens in texts])

    def logits_of_rows(self, texts: Sequence[Array]) -> Array:
        if not texts:
            return np.empty((0, len(self.labels)))
        with _EVALUATING, np.errstate(all="ignore"):
            return self.evaluator.logits(texts)

    def swap_scores(self, rows: Array, places: Array, new: Array) -> Array:
        """The scores of `Evaluator.swap_logits`, and NaN where only `logits` can tell."""
        with _EVALUATING, np.errstate(all="ignore"):
            return probabilities(self.evaluator.swap_logits(rows, places, new))

    def single_swaps(
        self, text: str, positions: Array, words: Sequence[str]
    ) -> Callable[[str, Array], Array] | None:
        """See `attacks.single_swaps.ScoresSingleSwaps`."""
        new_tokens = list(map(self.splitter.split, words))
        # `Dr.` is two tokens to a model that reads full stops.
        if any(len(tokens) != 1 for tokens in new_tokens):
            return None
        new = self.vocabulary.encode([token for (token,) in new_tokens])
        # The model also reads punctuation, so a word's place among the tokens is not its position.
        places = np.flatnonzero(list(map(self.splitter.is_word, self.tokens(text))))[positions]

        def scores(changed: str, chosen: Array) -> Array:
            rows = self.vocabulary.encode(self.splitter.split(changed))
            return self.swap_scores(rows, places[chosen], new[chosen])

        return scores

    def scores(self, texts: Sequence[str]) -> Array:
        return probabilities(self.logits([self.tokens(text) for text in texts]))

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return [self.vocabulary.encode(self.tokens(text)).tobytes().hex() for text in texts]

    def word_key(self, word: str) -> Hashable:
        return tuple(self.vocabulary.rows(self.tokens(word)))

    @property
    def allowance(self) -> float:
        return self.weights.allowance

    def with_threshold(self, flag: int, probability: float) -> "TextCNN | None":
        if len(self.labels) != 2:
            return None
        weights = Weights(self.weights.shape, at_threshold(self.weights.tensors, flag, probability))
        return TextCNN(weights, self.vocabulary, self.labels, self.threat, self.punctuation)

    def gradient(self, text: str) -> tuple[Array, Array]:
        import torch

        from .kernels.network import TorchNetwork

        rows = self.vocabulary.encode(self.tokens(text))
        starts = np.zeros(len(rows) + 1, np.int32)
        tokens = np.arange(len(rows), dtype=np.int32)
        batch = Batch(rows, starts, starts[:0], tokens, np.array([0, len(rows)]))
        network = TorchNetwork.of(self.weights)
        network.kernels = False
        with torch.enable_grad():
            embedded = torch.tensor(self.weights.embedding[rows]).double().requires_grad_()
            logits = network(embedded, batch).clean
            loss = torch.nn.functional.cross_entropy(logits, logits.argmax(1))
            return rows, torch.autograd.grad(loss, embedded)[0].numpy()

    def parts(self) -> Parts:
        shape = self.weights.shape
        settings = {
            "widths": shape.widths,
            "filters": shape.filters,
            "punctuation": self.punctuation,
        }
        return Parts(settings, self.weights.tensors, self.vocabulary.to_files())

    @classmethod
    def assemble(cls, parts: Parts, labels: Labels, threat: ThreatModel) -> "TextCNN":
        settings = parts.settings
        weights = Weights(
            Convolutions(tuple(settings["widths"]), settings["filters"]), parts.tensors
        )
        vocabulary = IndexedVocabulary.from_files(parts.files)
        model = cls(weights, vocabulary, labels, threat, settings["punctuation"])
        if not np.isfinite(weights.allowance):
            raise ValueError("some weights are not finite numbers")
        return model


def probabilities(logits: Array) -> Array:
    """A softmax whose largest entry is always where the largest logit is."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    # A loser by less than a rounding error must not tie with the winner.
    scores = np.exp(np.where(shifted < 0, np.minimum(shifted, -1e-12), shifted))
    return scores / scores.sum(axis=1, keepdims=True)
