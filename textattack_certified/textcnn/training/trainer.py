"""Training a TextCNN: normal, IBP, EIBC+normal and EIBC+IBP."""

import sys

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...kernels.batch import Batch, Slots
from ...models.token_limit import TokenLimit
from ...support.arrays import Array
from ...training.additions import ExtraLoss
from ...training.eibc.loss import EIBCLoss
from ...training.eibc.stage import EIBCOptimiser, box_size
from ...training.sparse_adam import SparseAdam, read_rows
from ...training.stages import (
    Batches,
    DenseAdam,
    Stage,
    Step,
    TrainingData,
    backward_in_groups,
    flat_then_cosine,
    leads,
    prefixed,
)
from ..kernels.network import TorchNetwork
from ..kernels.shape import Convolutions
from ..kernels.weights import Weights
from ..model import TextCNN
from ..recipe import TextCNNRecipe
from .texts import EncodedTexts

# The paper's EIBC+normal keeps its rate for 15 of its 20 epochs of EIBC.
_EIBC_FLAT = 0.75
_PLAIN_TOKENS_AT_ONCE = 8192
# `alpha = "auto"` is this fraction of the median distance between words at the start. Keeping
# negatives that far away stops the whole space from shrinking.
_AUTO_ALPHA = 0.8
# `epochs = "auto"` aims at this many steps.
_AUTO_STEPS = 1_200
# Past this many classes the steps grow in proportion, to at most `_MOST_STRETCH` times as many.
_FEW_CLASSES = 16
_MOST_STRETCH = 8


def schedule(recipe: TextCNNRecipe, rows: int, classes: int) -> tuple[int, int]:
    """Epochs and batch size. `auto` gives small data small batches and more passes.

    Many classes get more passes too, since a batch holds few rows of each.
    """
    if recipe.batch_size != "auto":
        size = recipe.batch_size
    elif rows < 5_000:
        size = 32
    elif rows < 20_000:
        size = 64
    else:
        size = 128
    if recipe.epochs != "auto":
        return recipe.epochs, size
    stretch = np.clip(classes / _FEW_CLASSES, 1, _MOST_STRETCH)
    return max(6, round(stretch * min(30, _AUTO_STEPS * size / rows))), size


class TextCNNTrainer:
    """An optional stage of EIBC on the embedding, and then the classifier's stage."""

    def __init__(
        self, recipe: TextCNNRecipe, data: TrainingData, shared: EncodedTexts | None = None
    ) -> None:
        """The members of an ensemble have their texts in common, as `shared`."""
        self._recipe = recipe
        self._data = data
        self._device = data.device
        self._uses_bound = "ibp" in recipe.method
        self._encoded = encoded = shared or EncodedTexts(recipe, data)
        vectors = encoded.vectors.copy() if shared else encoded.vectors
        self._embedding = torch.from_numpy(vectors).to(self._device)

        self._network = self._make_network()
        # The kernels pad nothing, and their memory does not grow with a text.
        tokens_at_once = sys.maxsize if self._network.uses_kernels else _PLAIN_TOKENS_AT_ONCE
        self.limit = TokenLimit(tokens_at_once)
        decoupled = recipe.decay == "decoupled"
        parameters = self._network.parameters()
        self._adam = DenseAdam(parameters, recipe.weight_decay, decoupled, recipe.clip)
        own_loss = data.additions.loss
        self._extra = ExtraLoss(own_loss, self.words()) if own_loss else None
        self._eibc = self._make_eibc(vectors) if "eibc" in recipe.method else None
        self._joint_eibc = self._eibc if recipe.eibc_schedule == "joint" else None
        self._embedding_adam = SparseAdam(self._embedding) if recipe.embedding_rate else None
        self._epochs, size = schedule(recipe, len(encoded.texts), len(data.labels))
        balance = data.train.classes if recipe.balance_classes else None
        self._batches = Batches(len(encoded.texts), size, recipe.seed, balance=balance)

        # The mean of the network over the last steps, if the recipe asks for it.
        initial = self._network.state_dict()
        self._average = {name: tensor.clone() for name, tensor in initial.items()}
        self._averaged_steps = torch.zeros(())

    def _make_network(self) -> TorchNetwork:
        recipe = self._recipe
        return TorchNetwork(
            Convolutions(tuple(recipe.widths), recipe.filters),
            dimensions=self._embedding.shape[1],
            projection=recipe.projection,
            hidden=recipe.hidden,
            classes=len(self._data.labels),
            dropout=recipe.dropout,
        ).to(self._device)

    def _make_eibc(self, vectors: Array) -> EIBCOptimiser:
        recipe = self._recipe
        p = float(recipe.p)
        alpha = recipe.alpha
        if alpha == "auto":
            alpha = _median_distance(vectors, p) * _AUTO_ALPHA
        loss = EIBCLoss(alpha, p)
        return EIBCOptimiser(
            self._embedding,
            loss,
            recipe.strangers,
            recipe.eibc_decay,
            recipe.eibc_stiffness,
            self._extra,
        )

    def stages(self) -> list[Stage]:
        recipe = self._recipe
        steps = self._batches.per_epoch
        classifier = Stage("classifier", self._epochs, steps, self._classifier_step, self._measure)
        if not self._eibc or self._joint_eibc:
            return [classifier]
        if recipe.eibc_schedule == "texts":
            eibc = Stage("eibc", recipe.eibc_epochs, steps, self._eibc_step, self.measure_boxes)
        else:
            encoded = self._encoded
            eibc = self._eibc.word_stage(
                encoded.copies,
                encoded.slots,
                recipe.eibc_steps,
                recipe.eibc_words,
                recipe.eibc_rate,
            )
        return [eibc, classifier]

    def state(self) -> dict[str, Tensor]:
        return prefixed(
            model={"embedding": self._embedding, **self._network.state_dict()},
            average={"count": self._averaged_steps, **self._average},
            adam=self._adam.state(),
            eibc=self._eibc.adam.state() if self._eibc else {},
            tuned=self._embedding_adam.state() if self._embedding_adam else {},
        )

    def words(self) -> list[str]:
        return self._encoded.vocabulary.words

    def finish(self) -> TextCNN:
        tensors = {"embedding": self._embedding, **self._final_network()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        weights = Weights(self._network.shape, arrays)
        return self._encoded.model(weights)

    def _final_network(self) -> dict[str, Tensor]:
        if self._averaged_steps:
            return self._average
        return self._network.state_dict()

    def _eibc_step(self, step: Step) -> float:
        """A step of EIBC alone, on the words of a batch of texts."""
        assert self._eibc is not None
        encoded = self._encoded
        batch = encoded.pack([encoded.texts[row] for row in self._batches[step]], encoded.slots)
        rate = self._recipe.eibc_rate * flat_then_cosine(step.done, _EIBC_FLAT)
        loss, _ = self._eibc.step(batch, step.rng, rate)
        return loss

    def _classifier_step(self, step: Step) -> float:
        recipe = self._recipe
        texts, targets = self._encoded.with_noise(self._batches[step], step.rng)
        rate = flat_then_cosine(step.done, recipe.ramp)
        needs_swaps = self._uses_bound or self._joint_eibc
        slots = self._encoded.slots if needs_swaps else _without_swaps(self._encoded.slots)
        whole = self._encoded.pack(texts, slots)
        if self._joint_eibc:
            eibc_loss, embedded = self._joint_eibc.step(whole, step.rng, recipe.eibc_rate * rate)
        else:
            eibc_loss = 0.0
            embedded = read_rows(self._embedding, whole.rows)
        embedded.requires_grad_(self._embedding_adam is not None)

        # Every process reads the whole batch's words, and runs its own part of the texts.
        def mean_loss(chosen: Array) -> Tensor:
            batch = whole
            own_embedded = embedded
            if len(chosen) < len(texts):
                batch = self._encoded.pack([texts[i] for i in chosen], slots)
                order = np.argsort(whole.rows)
                own_embedded = embedded[order[np.searchsorted(whole.rows[order], batch.rows)]]
            own_targets = torch.as_tensor(targets[chosen], device=self._device)
            return self._loss(own_embedded, batch, own_targets, step.done)

        lengths = [len(text) * self._encoded.attackers.count for text in texts]
        trained = [embedded, *self._network.parameters()]
        loss = backward_in_groups(mean_loss, lengths, self.limit, trained)
        if self._embedding_adam:
            gradient = torch.zeros_like(embedded) if embedded.grad is None else embedded.grad
            self._adam.step(recipe.learning_rate * rate, loss, gradient)
            rows = whole.rows
            if self._extra:
                extra, rows, gradient = self._extra.append_to(self._embedding_adam, rows, gradient)
                loss += extra
            self._embedding_adam.step(rows, gradient, recipe.embedding_rate * rate)
        else:
            self._adam.step(recipe.learning_rate * rate, loss)
        if step.done > 1 - recipe.averaging:
            self._update_average()
        return loss.item() + eibc_loss

    def _update_average(self) -> None:
        self._averaged_steps += 1
        for name, tensor in self._network.state_dict().items():
            self._average[name].lerp_(tensor, 1 / self._averaged_steps.item())

    def _loss(self, embedded: Tensor, batch: Batch, targets: Tensor, done: float) -> Tensor:
        """(1 - beta) * cross-entropy + beta * the worst case's, EIBC's equation 13.

        `targets` are classes [texts], or a teacher's probabilities [texts, classes]. The worst case
        is then taken for the teacher's likeliest class, and is weighted by that class's margin.
        Of several attackers, each text meets the one that is worst for it.
        """
        recipe = self._recipe
        attackers = self._encoded.attackers.count
        targets = targets.repeat_interleave(attackers, dim=0)
        if targets.ndim == 2:
            classes = targets.argmax(1)
            weights = leads(targets, classes)
        else:
            classes = targets
            weights = torch.ones_like(targets)
        epsilon = min(1.0, done / recipe.ramp) if recipe.ramp else 1.0
        beta = 0.0
        if self._uses_bound:
            beta = recipe.beta_start + epsilon * (recipe.beta_end - recipe.beta_start)
        outputs = self._network(
            embedded,
            batch,
            classes if beta else None,
            clean=beta < 1,
            bound=recipe.bound,
            epsilon=epsilon,
        )
        loss = torch.zeros((), device=self._device)
        if beta < 1:
            loss = loss + (1 - beta) * cross_entropy(outputs.clean, targets)
        if beta:
            worst = cross_entropy(outputs.worst, classes, reduction="none")
            loss = loss + beta * (weights * worst).view(-1, attackers).amax(1).mean()
        return loss

    def measure_boxes(self) -> dict[str, float]:
        if self._eibc:
            self._eibc.adam.catch_up_all()
        encoded = self._encoded
        return box_size(self._embedding, encoded.copies, encoded.slots, float(self._recipe.p))

    def _measure(self) -> dict[str, float]:
        boxes = self.measure_boxes()
        return self._encoded.held_out_figures(self.final_logits, self.limit) | boxes

    def final_logits(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The ordinary logits and the worst case's, of the network that `finish` would return."""
        self._network.eval()
        try:
            return torch.func.functional_call(
                self._network,
                self._final_network(),
                (read_rows(self._embedding, batch.rows), batch, classes),
                {"bound": self._recipe.bound},
            )
        finally:
            self._network.train()


def _without_swaps(slots: Slots) -> Slots:
    return Slots(slots.own, np.zeros_like(slots.starts), slots.others[:0])


def _median_distance(vectors: Array, p: float) -> float:
    """Between the two words of 1,000 random pairs."""
    left, right = vectors[np.random.default_rng(0).integers(len(vectors), size=(2, 1000))]
    return float(np.median(np.linalg.norm(left - right, p, axis=1)))
