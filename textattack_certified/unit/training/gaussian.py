"""Training a transformer for UniT Type II: Gaussian noise on its word vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...kernels.batch import Batch, pack
from ...support.arrays import Array
from ...training.eibc.loss import EIBCLoss
from ...training.eibc.stage import BoxPenalty, EIBCOptimiser, box_size
from ...training.stages import DenseAdam, Stage, Step, Trainer, TrainingData, prefixed
from ..gaussian import GaussianModel
from ..losses import radius_shortfall
from ..recipe import GaussianRecipe, SubstitutionRecipe
from .probe import Probe
from .text_vectors import TextVectors, text_vectors
from .trainer import SmoothedTrainer, SubstitutionTrainer, new_encoder
from .word_slots import in_slots

_EIBC_NEGATIVES = 8
_PROBE_BATCH = 256
_PROBE_RATE = 3e-3
# About how far a step under the probe moves a word, whatever the size of its vector.
_PROBE_WORD_STEP = 0.23


def trainer(recipe: GaussianRecipe | SubstitutionRecipe, data: TrainingData) -> Trainer:
    if isinstance(recipe, GaussianRecipe):
        return GaussianTrainer(recipe, data)
    return SubstitutionTrainer(recipe, data)


class GaussianTrainer(SmoothedTrainer):
    """A stage of EIBC, one under a probe if the recipe asks, and then the encoder's."""

    _LEAST_EPOCHS = 5  # The box penalty makes words move slowly.

    def __init__(self, recipe: GaussianRecipe, data: TrainingData) -> None:
        self._gaussian = recipe
        texts = data.train.texts
        encoder = new_encoder(recipe, data)
        model = GaussianModel.untrained(
            encoder, recipe.sigma, data.labels, data.threat, texts, data.private
        )
        self._model = model
        super().__init__(recipe, data, model)
        self._texts, self._slots = in_slots(model, texts)
        embedding = self._encoder.embedding
        self._penalty = BoxPenalty(embedding, self._texts, self._slots, recipe.tether, recipe.sigma)
        self._eibc = EIBCOptimiser(
            embedding,
            EIBCLoss(recipe.eibc_alpha, p=2),
            _EIBC_NEGATIVES,
            stiffness=recipe.eibc_stiffness,
        )
        if recipe.probe_epochs:
            self._probe = Probe(embedding.shape[1], len(data.labels)).to(self._device)
            self._probe_adam = DenseAdam(self._probe.parameters(), 0, decoupled=True, clip=1)

    def stages(self) -> list[Stage]:
        recipe = self._gaussian
        stages = []
        if recipe.eibc_steps:
            settings = (recipe.eibc_steps, recipe.eibc_words, recipe.eibc_rate)
            stages.append(self._eibc.word_stage(self._texts, self._slots, *settings))
        if recipe.probe_epochs:
            stages.append(self._probe_stage())
        return stages + super().stages()

    def state(self) -> dict[str, Tensor]:
        state = super().state() | prefixed(eibc=self._eibc.adam.state())
        if self._gaussian.probe_epochs:
            state |= prefixed(probe=self._probe.state_dict(), probe_adam=self._probe_adam.state())
        return state

    def words(self) -> list[str]:
        return list(self._model.rows)

    def _probe_stage(self) -> Stage:
        recipe = self._gaussian
        batches = self._batches_of(_PROBE_BATCH)

        def loss(
            embedded: Tensor, batch: Batch, share: Array, classes: Tensor, done: float
        ) -> Tensor:
            texts = text_vectors(embedded, batch, share, self._data.threat.max_swaps)
            return self._probe.loss(self._noisy(texts, done), texts, classes, done)

        def take_step(step: Step) -> float:
            rates = (_PROBE_RATE, _PROBE_WORD_STEP / self._encoder.embedding.shape[1] ** 0.5)
            return self._descend(step, batches[step], loss, self._probe_adam, *rates)

        def measure() -> dict[str, float]:
            return box_size(self._encoder.embedding, self._texts, self._slots, 2)

        return Stage("probe", recipe.probe_epochs, batches.per_epoch, take_step, measure)

    def _update_embedding(
        self, rows: Array, gradient: Tensor, rate: float, rng: np.random.Generator
    ) -> None:
        rows, gradient = self._penalty.append_to(rows, gradient, rng)
        self._embedding_adam.step(rows, gradient, rate)

    def _pack(self, chosen: Array, rng: np.random.Generator) -> Batch:
        return pack([self._texts[row] for row in chosen], self._slots, len(self._encoder.embedding))

    def _noisy(self, texts: TextVectors, done: float) -> Tensor:
        """Under the full noise an untrained network sees too little to start learning."""
        recipe = self._gaussian
        strength = min(1.0, 0.3 + 0.7 * done / recipe.ramp) if recipe.ramp else 1.0
        return texts.noisy(strength * recipe.sigma)

    def _loss(
        self, embedded: Tensor, batch: Batch, share: Array, classes: Tensor, done: float
    ) -> Tensor:
        recipe = self._gaussian
        texts = text_vectors(embedded, batch, share, self._data.threat.max_swaps)
        noisy = self._noisy(texts, done)
        inputs = [noisy, texts.clean] if recipe.loss == "dr" else [noisy]
        z = self._model.represent(torch.cat(inputs), texts.mask.repeat(len(inputs), 1))
        logits = self._encoder.head(z[: len(classes)])
        shortfall = radius_shortfall(logits, classes, texts.needed, recipe.sigma, recipe.mu)
        return self._classification_loss(z, classes, done) + recipe.gamma * done * shortfall

    def _own_figures(self, texts: Sequence[str]) -> dict[str, float]:
        needs = [self._model.requirement(text, self._data.threat).details for text in texts]
        return {"needed_radius": float(np.mean([need.get("needed_radius", 0) for need in needs]))}
