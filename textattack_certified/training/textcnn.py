"""Training a TextCNN: normal, IBP, EIBC+normal and EIBC+IBP."""

import sys
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..config import TextCNNRecipe
from ..kernels.batch import Batch, Slots, pack
from ..kernels.network import Network, leads
from ..kernels.shape import Convolutions
from ..kernels.weights import Weights
from ..models.textcnn import TextCNN
from ..models.token_limit import TokenLimit
from ..support.arrays import Array
from ..threat.model import ThreatModel
from ..threat.reader import UNKNOWN
from .attackers import Attackers, strongest
from .dropout import RareDropout
from .eibc import EIBCOptimiser, box_size
from .embedding import initial_embedding
from .losses import EIBCLoss
from .sparse_adam import SparseAdam, read_rows
from .stages import (
    Batches,
    DenseAdam,
    Stage,
    Step,
    TrainingData,
    backward_in_groups,
    flat_then_cosine,
    prefixed,
)

# The paper's EIBC+normal keeps its rate for 15 of its 20 epochs of EIBC.
_EIBC_FLAT = 0.75
_MEASURED_AT_ONCE = 256
_PLAIN_TOKENS_AT_ONCE = 8192
# Attackers are compared on the words of this many texts.
_COMPARED_TEXTS = 50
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

    def __init__(self, recipe: TextCNNRecipe, data: TrainingData) -> None:
        self._recipe = recipe
        self._data = data
        self._device = data.device
        self._uses_bound = "ibp" in recipe.method

        self._punctuation = _safe_punctuation(recipe.punctuation, data.threat)
        split = data.threat.splitter(self._punctuation).split
        tokens = [list(map(sys.intern, split(text))) for text in data.train.texts]
        self._vocabulary, vectors = initial_embedding(
            recipe, tokens, data.train.classes, data.threat
        )
        self._embedding = torch.from_numpy(vectors).to(self._device)
        self._encode(tokens, [split(text) for text in data.held_out.texts])

        self._network = self._make_network()
        # The kernels pad nothing, and their memory does not grow with a text.
        tokens_at_once = sys.maxsize if self._network.uses_kernels else _PLAIN_TOKENS_AT_ONCE
        self._limit = TokenLimit(tokens_at_once)
        decoupled = recipe.decay == "decoupled"
        parameters = self._network.parameters()
        self._adam = DenseAdam(parameters, recipe.weight_decay, decoupled, recipe.clip)
        self._eibc = self._make_eibc(vectors) if "eibc" in recipe.method else None
        self._joint_eibc = self._eibc if recipe.eibc_schedule == "joint" else None
        self._embedding_adam = SparseAdam(self._embedding) if recipe.embedding_rate else None
        self._epochs, size = schedule(recipe, len(self._texts), len(data.labels))
        balance = data.train.classes if recipe.balance_classes else None
        self._batches = Batches(len(self._texts), size, recipe.seed, balance=balance)

        self._rare_dropout = None
        if recipe.rare_dropout:
            self._rare_dropout = RareDropout(
                self._texts, recipe.rare_dropout, self._attackers.own_rows() != UNKNOWN
            )
        self._teacher = None
        if recipe.teacher is True:
            from .linear_teacher import LinearTeacher  # It imports scikit-learn, which is slow.

            self._teacher = LinearTeacher(self._texts, data.train.classes, recipe.balance_classes)

        # The mean of the network over the last steps, if the recipe asks for it.
        initial = self._network.state_dict()
        self._average = {name: tensor.clone() for name, tensor in initial.items()}
        self._averaged_steps = torch.zeros(())

    def _encode(self, tokens: list[list[str]], held_out: list[list[str]]) -> None:
        """Training sees a fraction gamma of a table. The held-out figures are for all of it."""
        recipe = self._recipe
        threat = self._data.threat
        sampled = sorted({token for text in tokens[:_COMPARED_TEXTS] for token in text})
        whole = strongest(threat.attackers, sampled)
        seen = [replace(each, table=each.table.share(recipe.gamma, recipe.seed)) for each in whole]
        self._attackers = Attackers(self._vocabulary, seen, self._punctuation)
        self._texts = [self._attackers.encode(text) for text in tokens]
        # EIBC also trains words that no text has.
        others = threat.table.synonyms if threat.is_table else self._vocabulary.words
        self._attackers.encode(sorted(others))
        self._slots = self._attackers.slots()
        self._copies = self._attackers.copies(self._texts)

        measured = Attackers(self._vocabulary, whole, self._punctuation)
        self._held_out = measured.copies([measured.encode(text) for text in held_out])
        self._held_out_slots = measured.slots()

    def _make_network(self) -> Network:
        recipe = self._recipe
        return Network(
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
            self._embedding, loss, recipe.strangers, recipe.eibc_decay, recipe.eibc_stiffness
        )

    def stages(self) -> list[Stage]:
        recipe = self._recipe
        steps = self._batches.per_epoch
        classifier = Stage("classifier", self._epochs, steps, self._classifier_step, self._measure)
        if not self._eibc or self._joint_eibc:
            return [classifier]
        if recipe.eibc_schedule == "texts":
            eibc = Stage("eibc", recipe.eibc_epochs, steps, self._eibc_step, self._measure_boxes)
        else:
            eibc = self._eibc.word_stage(
                self._copies, self._slots, recipe.eibc_steps, recipe.eibc_words, recipe.eibc_rate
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

    def finish(self) -> TextCNN:
        tensors = {"embedding": self._embedding, **self._final_network()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        weights = Weights(self._network.shape, arrays)
        data = self._data
        return TextCNN(weights, self._vocabulary, data.labels, data.threat, self._punctuation)

    def _final_network(self) -> dict[str, Tensor]:
        if self._averaged_steps:
            return self._average
        return self._network.state_dict()

    def _pack(self, texts: list[Array], slots: Slots) -> Batch:
        """Each text once for each attacker."""
        return pack(self._attackers.copies(texts), slots, self._vocabulary.size)

    def _eibc_step(self, step: Step) -> float:
        """A step of EIBC alone, on the words of a batch of texts."""
        assert self._eibc is not None
        batch = self._pack([self._texts[row] for row in self._batches[step]], self._slots)
        rate = self._recipe.eibc_rate * flat_then_cosine(step.done, _EIBC_FLAT)
        loss, _ = self._eibc.step(batch, step.rng, rate)
        return loss

    def _classifier_step(self, step: Step) -> float:
        recipe = self._recipe
        texts, targets = self._texts_and_targets(step)
        rate = flat_then_cosine(step.done, recipe.ramp)
        needs_swaps = self._uses_bound or self._joint_eibc
        slots = self._slots if needs_swaps else _without_swaps(self._slots)
        whole = self._pack(texts, slots)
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
                batch = self._pack([texts[i] for i in chosen], slots)
                order = np.argsort(whole.rows)
                own_embedded = embedded[order[np.searchsorted(whole.rows[order], batch.rows)]]
            own_targets = torch.as_tensor(targets[chosen], device=self._device)
            return self._loss(own_embedded, batch, own_targets, step.done)

        lengths = [len(text) * self._attackers.count for text in texts]
        trained = [embedded, *self._network.parameters()]
        loss = backward_in_groups(mean_loss, lengths, self._limit, trained)
        if self._embedding_adam:
            gradient = torch.zeros_like(embedded) if embedded.grad is None else embedded.grad
            self._adam.step(recipe.learning_rate * rate, loss, gradient)
            self._embedding_adam.step(whole.rows, gradient, recipe.embedding_rate * rate)
        else:
            self._adam.step(recipe.learning_rate * rate, loss)
        if step.done > 1 - recipe.averaging:
            self._update_average()
        return loss.item() + eibc_loss

    def _texts_and_targets(self, step: Step) -> tuple[list[Array], Array]:
        """A step's texts after any cutting and dropout. Slot 0 is the unknown word."""
        recipe = self._recipe
        chosen = self._batches[step]
        texts = [self._texts[row] for row in chosen]
        targets = self._data.targets(chosen)
        if self._teacher:
            texts = self._teacher.pieces(texts, recipe.least_piece, step.rng)
            targets = self._teacher.probabilities(texts)
        if self._rare_dropout:
            texts = self._rare_dropout(texts, step.rng)
        if recipe.word_dropout:
            texts = [text * (step.rng.random(len(text)) >= recipe.word_dropout) for text in texts]
        return texts, targets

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
        attackers = self._attackers.count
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

    def _measure_boxes(self) -> dict[str, float]:
        if self._eibc:
            self._eibc.adam.catch_up_all()
        return box_size(self._embedding, self._copies, self._slots, float(self._recipe.p))

    @torch.no_grad()
    def _measure(self) -> dict[str, float]:
        """Figures for the log. They come from training's own bound, and are no certificates."""
        boxes = self._measure_boxes()
        count = len(self._data.held_out.texts)
        if not count:
            return boxes
        attackers = self._attackers.count
        lengths = [len(text) * attackers for text in self._held_out[::attackers]]

        def tally(groups: list[Array]) -> Array:
            cuts = _MEASURED_AT_ONCE
            parts = (each[i : i + cuts] for each in groups for i in range(0, len(each), cuts))
            return np.sum([self._correct_and_certified(part) for part in parts], axis=0)

        self._network.eval()
        correct, certified = self._limit.run(lengths, tally).tolist()
        self._network.train()
        return {"clean_accuracy": correct / count, "certified_accuracy": certified / count, **boxes}

    def _correct_and_certified(self, chosen: Array) -> tuple[int, int]:
        """How many of these held-out rows are."""
        attackers = self._attackers.count
        copies = [self._held_out[row * attackers + i] for row in chosen for i in range(attackers)]
        batch = pack(copies, self._held_out_slots, self._vocabulary.size)
        repeated = self._data.held_out.classes[chosen].repeat(attackers)
        classes = torch.as_tensor(repeated).to(self._device)
        clean, worst = torch.func.functional_call(
            self._network,
            self._final_network(),
            (read_rows(self._embedding, batch.rows), batch, classes),
            {"bound": self._recipe.bound},
        )
        correct = (clean.argmax(1) == classes)[::attackers]
        certified = (leads(worst, classes) > 0).view(-1, attackers).all(1)
        return int(correct.sum()), int(certified.sum())


def _safe_punctuation(punctuation: str, threat: ThreatModel) -> str:
    """WordNet offers `Dr.` for `doctor`. No bound covers that if the full stop is a token."""
    uses_wordnet = any(each.rules and each.rules.wordnet for each in threat.attackers)
    return punctuation.replace(".", "") if uses_wordnet else punctuation


def _without_swaps(slots: Slots) -> Slots:
    return Slots(slots.own, np.zeros_like(slots.starts), slots.others[:0])


def _median_distance(vectors: Array, p: float) -> float:
    """Between the two words of 1,000 random pairs."""
    left, right = vectors[np.random.default_rng(0).integers(len(vectors), size=(2, 1000))]
    return float(np.median(np.linalg.norm(left - right, p, axis=1)))
