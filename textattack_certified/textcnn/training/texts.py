"""A TextCNN's training and held-out texts, as numbers."""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...kernels.batch import Batch, Slots, pack
from ...models.token_limit import TokenLimit
from ...support.arrays import Array
from ...support.console import note
from ...synonyms.graph import random_share
from ...threats.model import ThreatModel
from ...training.stages import TrainingData, leads
from ..kernels.weights import Weights
from ..model import TextCNN
from ..proofs.vocabulary import UNKNOWN
from ..recipe import TextCNNRecipe
from .attackers import Attackers, strongest
from .corrections import LONGEST_CORRECTED
from .dropout import RareDropout
from .embedding import initial_embedding

_MEASURED_AT_ONCE = 256
# Attackers are compared on the words of this many texts.
_COMPARED_TEXTS = 50
# Given a batch and its classes, returns the ordinary logits and the worst case's.
Logits = Callable[[Batch, Tensor], tuple[Tensor, Tensor]]


class EncodedTexts:
    """All that no step changes, and that the members of an ensemble therefore share.

    Attributes:
        vectors: [words, dimensions]: the embedding that training starts from.
        texts: The training texts, in the numbers of `attackers`.
        copies: Each of them once for each attacker, in `slots`.
    """

    def __init__(self, recipe: TextCNNRecipe, data: TrainingData) -> None:
        self._recipe = recipe
        self._data = data
        self.punctuation = _safe_punctuation(recipe.punctuation, data.threat)
        split = data.threat.splitter(self.punctuation).split
        tokens = [list(map(sys.intern, split(text))) for text in data.train.texts]
        self.vocabulary, self.vectors = initial_embedding(
            recipe, tokens, data.train.classes, data.threat, data.private, data.additions.vectors
        )
        self._encode(tokens, [split(text) for text in data.held_out.texts])

        self._rare_dropout = None
        if recipe.rare_dropout:
            has_row = self.attackers.own_rows() != UNKNOWN
            self._rare_dropout = RareDropout(self.texts, recipe.rare_dropout, has_row)
        self._teacher = None
        if recipe.teacher is True:
            from .linear_teacher import LinearTeacher  # It imports scikit-learn, which is slow.

            self._teacher = LinearTeacher(self.texts, data.train.classes, recipe.balance_classes)

    def _encode(self, tokens: list[list[str]], held_out: list[list[str]]) -> None:
        """Training sees a fraction gamma of a table. The held-out figures are for all of it."""
        recipe = self._recipe
        threat = self._data.threat
        sampled = sorted({token for text in tokens[:_COMPARED_TEXTS] for token in text})
        sampled = [token for token in sampled if len(token) <= LONGEST_CORRECTED]
        whole = strongest(threat.attackers, sampled)
        seen = [
            replace(each, table=random_share(each.table, recipe.gamma, recipe.seed))
            for each in whole
        ]
        self.attackers = Attackers(self.vocabulary, seen, self.punctuation)
        self.texts = [self.attackers.encode(text) for text in tokens]
        # EIBC also trains words that no text has.
        others = threat.table.synonyms if threat.is_table else self.vocabulary.words
        self.attackers.encode(sorted(others))
        self.slots = self.attackers.slots()
        self.copies = self.attackers.copies(self.texts)

        measured = Attackers(self.vocabulary, whole, self.punctuation)
        self._held_out = measured.copies([measured.encode(text) for text in held_out])
        self._held_out_slots = measured.slots()

    def model(self, weights: Weights) -> TextCNN:
        """The TextCNN that reads texts as these were read."""
        data = self._data
        return TextCNN(weights, self.vocabulary, data.labels, data.threat, self.punctuation)

    def pack(self, texts: list[Array], slots: Slots) -> Batch:
        """Each text once for each attacker."""
        return pack(self.attackers.copies(texts), slots, self.vocabulary.size)

    def with_noise(self, rows: Array, rng: np.random.Generator) -> tuple[list[Array], Array]:
        """These training rows after any cutting and dropout, and their targets."""
        recipe = self._recipe
        texts = [self.texts[row] for row in rows]
        targets = self._data.targets(rows)
        if self._teacher:
            texts = self._teacher.pieces(texts, recipe.least_piece, rng)
            targets = self._teacher.probabilities(texts)
        if self._rare_dropout:
            texts = self._rare_dropout(texts, rng)
        if recipe.word_dropout:  # Number 0 is the unknown word.
            texts = [text * (rng.random(len(text)) >= recipe.word_dropout) for text in texts]
        return texts, targets

    @torch.no_grad()
    def held_out_figures(self, logits: Logits, limit: TokenLimit) -> dict[str, float]:
        """Figures for the log. They come from training's own bound, and are no certificates."""
        count = len(self._data.held_out.texts)
        if not count:
            return {}
        attackers = self.attackers.count
        lengths = [len(text) * attackers for text in self._held_out[::attackers]]

        def count_all(groups: list[Array]) -> Array:
            cuts = _MEASURED_AT_ONCE
            parts = (each[i : i + cuts] for each in groups for i in range(0, len(each), cuts))
            return np.sum([self._correct_and_certified(logits, part) for part in parts], axis=0)

        correct, certified = limit.run(lengths, count_all).tolist()
        return {"clean_accuracy": correct / count, "certified_accuracy": certified / count}

    def _correct_and_certified(self, logits: Logits, chosen: Array) -> tuple[int, int]:
        """How many of these held-out rows are."""
        attackers = self.attackers.count
        copies = [self._held_out[row * attackers + i] for row in chosen for i in range(attackers)]
        batch = pack(copies, self._held_out_slots, self.vocabulary.size)
        repeated = self._data.held_out.classes[chosen].repeat(attackers)
        classes = torch.as_tensor(repeated).to(self._data.device)
        clean, worst = logits(batch, classes)
        correct = (clean.argmax(1) == classes)[::attackers]
        certified = (leads(worst, classes) > 0).view(-1, attackers).all(1)
        return int(correct.sum()), int(certified.sum())


def _safe_punctuation(punctuation: str, threat: ThreatModel) -> str:
    """WordNet offers `Dr.` for `doctor`. No bound covers that if the full stop is a token."""
    if threat.wordnet_rules and "." in punctuation:
        note("Under WordNet, the full stop is left out of the punctuation that the model reads.")
        return punctuation.replace(".", "")
    return punctuation
