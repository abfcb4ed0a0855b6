"""Training a transformer for UniT smoothing: what both types share, and Type I."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...data.selection import Item
from ...kernels.batch import Batch, pack
from ...models.token_limit import TokenLimit
from ...results.figures import FigureCounter
from ...runs.jobs import certifier
from ...runs.options import Options
from ...smoothing.open_sets import sets_for
from ...smoothing.substitution import Substitution, describe_ceiling
from ...smoothing.votes import Voting
from ...support.arrays import Array
from ...support.console import note
from ...support.parallel.processes import processes
from ...training.sparse_adam import SparseAdam
from ...training.stages import (
    Batches,
    DenseAdam,
    Stage,
    Step,
    TrainingData,
    backward_in_groups,
    prefixed,
)
from ..encoder import Encoder, padded
from ..gaussian import GaussianModel
from ..losses import DRLoss
from ..recipe import SmoothingRecipe, SubstitutionRecipe
from ..substitution import SubstitutionModel
from .text_vectors import texts_of
from .word_slots import row_slots

_CEILING_SAMPLE = 5000
_HELD_OUT_CONFIDENCE = 0.99
# `epochs = "auto"` aims at this many steps.
_AUTO_STEPS = 1_800
_TOKENS_AT_ONCE = 8192
# Takes the arguments of `SmoothedTrainer._loss`.
Loss = Callable[[Tensor, Batch, Array, Tensor, float], Tensor]


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16. Emulated, it is ten times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def new_encoder(recipe: SmoothingRecipe, data: TrainingData) -> Encoder:
    classes = len(data.labels)
    return Encoder.pretrained(
        recipe.encoder, classes, recipe.pooling, recipe.max_length, recipe.dropout
    )


class SmoothedTrainer(ABC):
    """What both types share.

    In a step, every process reads the embedding rows of the whole batch, and runs its own part of
    the texts through the encoder.
    """

    _LEAST_EPOCHS = 2

    def __init__(
        self, recipe: SmoothingRecipe, data: TrainingData, model: SubstitutionModel | GaussianModel
    ) -> None:
        self._recipe = recipe
        self._data = data
        self._smoothed = model
        self._device = data.device
        model.move_to(str(self._device))
        self._encoder = model.encoder.train()
        self._limit = TokenLimit(_TOKENS_AT_ONCE)
        trained = [p for p in self._encoder.parameters() if p.requires_grad]
        self._adam = DenseAdam(trained, recipe.weight_decay, decoupled=True, clip=recipe.clip)
        self._embedding_adam = SparseAdam(self._encoder.embedding)
        self._dr_loss = DRLoss(recipe.nu, recipe.alpha, recipe.beta, recipe.xi)
        self._uses_bfloat16 = recipe.precision == "auto" and _has_bfloat16(self._device)

        texts = data.train.texts
        auto_size = 32 if len(texts) < 20_000 else 64
        size = auto_size if recipe.batch_size == "auto" else recipe.batch_size
        auto_epochs = int(np.clip(round(_AUTO_STEPS * size / len(texts)), self._LEAST_EPOCHS, 20))
        self._epochs = auto_epochs if recipe.epochs == "auto" else recipe.epochs
        self._batches = self._batches_of(size)
        # Narrow encoders want higher rates: 5e-5 for BERT base, and 7e-4 at a width of 128.
        auto_rate = 5e-5 * (768 / self._encoder.dense.in_features) ** 1.5
        self._rate = auto_rate if recipe.learning_rate == "auto" else recipe.learning_rate
        precision = "bfloat16" if self._uses_bfloat16 else "float32"
        note(f"Training {recipe.encoder} on the {self._device.type.upper()} in {precision}.")

    def stages(self) -> list[Stage]:
        whole_epoch = self._batches.per_epoch
        steps = min(whole_epoch, self._recipe.steps_per_epoch or whole_epoch)
        return [Stage("classifier", self._epochs, steps, self._step, self._measure)]

    def state(self) -> dict[str, Tensor]:
        model = self._encoder.state_dict()
        return prefixed(model=model, adam=self._adam.state(), rows=self._embedding_adam.state())

    def words(self) -> list[str]:
        return []

    def finish(self) -> SubstitutionModel | GaussianModel:
        self._encoder.eval()
        return self._smoothed

    @abstractmethod
    def _pack(self, chosen: Array, rng: np.random.Generator) -> Batch:
        """The texts of the `chosen` training rows, as the encoder will read them."""

    @abstractmethod
    def _loss(
        self, embedded: Tensor, batch: Batch, share: Array, classes: Tensor, done: float
    ) -> Tensor:
        """The mean loss of the batch's texts number `share`, whose classes are `classes`."""

    def _batches_of(self, size: int) -> Batches:
        train = self._data.train
        balance = train.classes if self._recipe.balance_classes else None
        lengths = list(map(len, train.texts))
        return Batches(len(lengths), size, self._recipe.seed, lengths, balance)

    def _step(self, step: Step) -> float:
        def loss(
            embedded: Tensor, batch: Batch, share: Array, classes: Tensor, done: float
        ) -> Tensor:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._uses_bfloat16):
                return self._loss(embedded, batch, share, classes, done)

        rates = (self._rate, self._recipe.embedding_rate)
        return self._descend(step, self._batches[step], loss, self._adam, *rates)

    def _descend(
        self,
        step: Step,
        chosen: Array,
        loss_of: Loss,
        adam: DenseAdam,
        peak_rate: float,
        peak_embedding_rate: float,
    ) -> float:
        """Update a network and the word vectors on the `chosen` rows, and return their loss."""
        batch = self._pack(chosen, step.rng)
        embedded = self._embedding_adam.read(batch.rows).requires_grad_()

        def mean_loss(share: Array) -> Tensor:
            classes = torch.as_tensor(self._data.train.classes[chosen[share]]).to(self._device)
            return loss_of(embedded, batch, share, classes, step.done)

        # A batch of Type I holds each row twice, perturbed and clean.
        lengths = np.diff(batch.offsets).reshape(-1, len(chosen)).max(axis=0).tolist()
        loss = backward_in_groups(mean_loss, lengths, self._limit, [embedded, *adam.parameters])
        warmup = self._recipe.warmup
        factor = (1 - step.done) * (min(1.0, step.done / warmup + 0.1) if warmup else 1.0)
        gradient = torch.zeros_like(embedded) if embedded.grad is None else embedded.grad
        adam.step(peak_rate * factor, loss, gradient)
        self._update_embedding(batch.rows, gradient, peak_embedding_rate * factor, step.rng)
        return loss.item()

    def _update_embedding(
        self, rows: Array, gradient: Tensor, rate: float, rng: np.random.Generator
    ) -> None:
        self._embedding_adam.step(rows, gradient, rate)

    def _classification_loss(self, z: Tensor, classes: Tensor, done: float) -> Tensor:
        """`z` represents the perturbed texts and then, for the DR loss, the clean ones."""
        recipe = self._recipe
        if recipe.loss == "dr":
            if recipe.beta_ramp:
                self._dr_loss.beta = recipe.beta * min(1.0, done / recipe.beta_ramp) ** 2
            perturbed, clean = z.float().chunk(2)
            return self._dr_loss(clean, perturbed, self._encoder.head, classes)
        return cross_entropy(self._encoder.head(z), classes)

    def _measure(self) -> dict[str, float]:
        """Figures for the log. They come from few votes, so the certified accuracy runs low."""
        texts, classes = self._data.held_out
        if not texts or processes().rank:
            return {}
        self._encoder.eval()
        votes = self._recipe.held_out_votes
        options = Options(self._recipe.seed, confidence=_HELD_OUT_CONFIDENCE, max_votes=votes)
        job = certifier(self._smoothed, self._data.threat, options)
        items = [Item(row, text, int(classes[row])) for row, text in enumerate(texts)]
        found = FigureCounter(job.decide(items)).figures({"command": "certify"})
        figures: dict[str, Any] = {
            key: found.get(key) for key in ("clean_accuracy", "certified_accuracy")
        }
        figures |= self._own_figures(texts)
        self._encoder.train()
        return figures

    @abstractmethod
    def _own_figures(self, texts: Sequence[str]) -> dict[str, float]:
        """Further figures for the log, on the held-out `texts`."""


class SubstitutionTrainer(SmoothedTrainer):
    """Type I: each text is replaced by a random substitution of its words."""

    def __init__(self, recipe: SubstitutionRecipe, data: TrainingData) -> None:
        threat = data.threat
        texts = data.train.texts
        sets = sets_for(threat, recipe.set_size)
        sample = texts[:: 1 + len(texts) // _CEILING_SAMPLE]
        noise = Substitution(sets, threat.words, recipe.max_length - 2)
        for attacker in threat.attackers:
            note(describe_ceiling(noise, sample, attacker, Voting().reach))
        self._model = SubstitutionModel(new_encoder(recipe, data), sets, data.labels, threat)
        super().__init__(recipe, data, self._model)
        self._slots = row_slots(len(self._encoder.embedding), {})

    def _pack(self, chosen: Array, rng: np.random.Generator) -> Batch:
        clean = [self._data.train.texts[row] for row in chosen]
        texts = [self._model.noise.draw(text, 1, rng)[0] for text in clean]
        if self._recipe.loss == "dr":
            texts += clean
        return pack(self._model.encode(texts), self._slots, len(self._slots.own))

    def _loss(
        self, embedded: Tensor, batch: Batch, share: Array, classes: Tensor, done: float
    ) -> Tensor:
        texts = texts_of(batch)
        if self._recipe.loss == "dr":
            share = np.concatenate([share, share + batch.texts // 2])
        ids, mask = padded([texts[i] for i in share], self._device)
        vectors = torch.nn.functional.embedding(ids, embedded)
        return self._classification_loss(self._encoder(vectors, mask), classes, done)

    def _own_figures(self, texts: Sequence[str]) -> dict[str, float]:
        """The mean distance between the representations of a text and of a draw from it."""
        rng = np.random.default_rng(0)
        drawn = [self._model.noise.draw(text, 1, rng)[0] for text in texts]
        gaps = self._model.representations(drawn) - self._model.representations(texts)
        return {"distance": float(np.linalg.norm(gaps, axis=1).mean())}
