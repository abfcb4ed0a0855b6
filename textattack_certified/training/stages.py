"""What the training loop runs: a list of stages, and the tensors that they change."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..labels import Labels
from ..models.base import Classifier
from ..models.token_limit import TokenLimit
from ..support.arrays import Array
from ..support.parallel.processes import processes
from ..threats.model import ThreatModel
from .additions import Additions
from .balance import balanced_order

# L2 decay shrinks an unused weight by up to 5% a step, down to subnormal numbers, which many CPUs
# are slow to multiply. A weight above this limit cannot get that far between two flushes.
_FLUSH_BELOW = 1e-11
_STEPS_BETWEEN_FLUSHES = 100


class LabelledTexts(NamedTuple):
    """`classes` [texts] holds each text's class number."""

    texts: list[str]
    classes: Array


@dataclass(frozen=True)
class TrainingData:
    """What a recipe is trained on, and where.

    `taught` [texts, classes] holds a teacher's probabilities for the last texts of `train`.
    The model may not hold the `private` words, which are in lower case.
    """

    train: LabelledTexts
    held_out: LabelledTexts
    labels: Labels
    threat: ThreatModel
    device: torch.device = field(default_factory=lambda: processes().device)
    taught: Array | None = None
    private: frozenset[str] = frozenset()
    additions: Additions = Additions()

    def targets(self, rows: Array) -> Array:
        """These training rows' classes or, if any text is taught, probabilities [rows, classes]."""
        classes = self.train.classes[rows]
        if self.taught is None:
            return classes
        targets = np.zeros((len(rows), len(self.labels)), np.float32)
        targets[np.arange(len(rows)), classes] = 1
        taught_rows = rows - (len(self.train.texts) - len(self.taught))
        targets[taught_rows >= 0] = self.taught[taught_rows[taught_rows >= 0]]
        return targets


@dataclass(frozen=True)
class Step:
    """One step of a stage.

    Attributes:
        epoch: Counted from 0.
        index: The step's number within its epoch.
        done: The fraction of the stage's steps that came before this one.
        rng: This step's random numbers, which are the same in every process.
    """

    epoch: int
    index: int
    done: float
    rng: np.random.Generator


@dataclass(frozen=True)
class Stage:
    """Some epochs of one kind of step.

    `step` takes a step and returns its loss. `measure` gives the figures to log after an epoch.
    """

    name: str
    epochs: int
    steps_per_epoch: int
    step: Callable[[Step], float]
    measure: Callable[[], dict[str, float]]


class Trainer(Protocol):
    """What a training method gives the loop. Its `Method` names it."""

    def stages(self) -> list[Stage]:
        """The stages, in the order in which to run them."""

    def state(self) -> dict[str, Tensor]:
        """The tensors that steps change, by their names in a checkpoint. Resuming fills them."""

    def words(self) -> Sequence[str]:
        """The words that own the embedding's last rows."""

    def finish(self) -> Classifier:
        """The trained model."""


class Batches:
    """The rows of each step, as a function of the seed alone, so that resuming needs no state.

    With `lengths`, a batch holds texts of similar length, which spares a transformer its padding.
    With the rows' classes in `balance`, each class fills an equal part of an epoch.
    """

    def __init__(
        self,
        rows: int,
        size: int,
        seed: int,
        lengths: Sequence[int] | None = None,
        balance: Array | None = None,
    ) -> None:
        self._rows = rows
        self._size = size
        self._seed = seed
        self._balance = balance
        self._lengths = None if lengths is None else np.asarray(lengths)
        self._epoch = -1
        self._batches: list[Array] = []
        self.per_epoch = math.ceil(rows / size)

    def __getitem__(self, step: Step) -> Array:
        if step.epoch != self._epoch:
            rng = np.random.default_rng([self._seed, step.epoch])
            if self._balance is None:
                order = rng.permutation(self._rows)
            else:
                order = balanced_order(self._balance, rng)
            if self._lengths is not None:
                # Sorting within pools of 50 batches leaves the batches different in each epoch.
                pool = np.arange(self._rows) // (50 * self._size)
                order = order[np.lexsort((self._lengths[order], pool))]
            batches = np.split(order, range(self._size, self._rows, self._size))
            self._batches = [batches[i] for i in rng.permutation(len(batches))]
            self._epoch = step.epoch
        return self._batches[step.index]


def backward_in_groups(
    mean_loss: Callable[[Array], Tensor],
    lengths: Sequence[int],
    limit: TokenLimit,
    trained: Sequence[Tensor],
) -> Tensor:
    """Give `trained` the gradient of this process's part of a batch's mean loss, and return that.

    `lengths` are the tokens that each text of the batch takes. `mean_loss` gets the indices of some
    of them, few enough to fit in memory. A process's part can be empty.
    """
    own = np.arange(processes().rank, len(lengths), processes().count)

    def accumulate(groups: list[Array]) -> Tensor:
        for tensor in trained:
            tensor.grad = None
        total = torch.zeros((), device=trained[0].device)
        for group in groups:
            loss = mean_loss(own[group]).float() * (len(group) / len(lengths))
            loss.backward()
            total += loss.detach()
        return total

    return limit.run([lengths[text] for text in own.tolist()], accumulate)


def leads(logits: Tensor, classes: Tensor) -> Tensor:
    """[rows]: the margin by which each row's class is ahead of its best rival."""
    own = classes[:, None]
    best_rival = logits.scatter(1, own, -torch.inf).max(1)[0]
    return logits.gather(1, own)[:, 0] - best_rival


def flat_then_cosine(done: float, flat: float) -> float:
    """A learning-rate factor: 1 for the fraction `flat` of a stage, then a cosine down to 0."""
    if done <= flat:
        return 1.0
    return (1 + math.cos(math.pi * (done - flat) / (1 - flat))) / 2


class DenseAdam:
    """torch's Adam or AdamW, with gradients summed over the processes.

    Its state exists before the first step, so that a checkpoint can be copied into it.
    """

    def __init__(
        self, parameters: Iterable[Tensor], decay: float, decoupled: bool, clip: float
    ) -> None:
        self.parameters = list(parameters)
        self._clip = clip
        self._has_l2_decay = decay > 0 and not decoupled
        kind = torch.optim.AdamW if decoupled else torch.optim.Adam
        self._adam = kind(self.parameters, weight_decay=decay, fused=True)
        for parameter in self.parameters:
            self._adam.state[parameter] = {
                "step": torch.zeros((), device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def state(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": tensor
            for index, parameter in enumerate(self.parameters)
            for name, tensor in self._adam.state[parameter].items()
        }

    def step(self, rate: float, *also_summed: Tensor) -> None:
        """Take a step. `also_summed` are summed over the processes too, in place."""
        gradients = []
        for parameter in self.parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            gradients.append(parameter.grad)
        processes().add_up([*gradients, *also_summed])
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, self._clip)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()
        steps = self._adam.state[self.parameters[0]]["step"]
        if self._has_l2_decay and steps % _STEPS_BETWEEN_FLUSHES == 0:
            self._flush_to_zero()

    def _flush_to_zero(self) -> None:
        for parameter in self.parameters:
            mean = self._adam.state[parameter]["exp_avg"]
            square = self._adam.state[parameter]["exp_avg_sq"]
            tiny = torch.maximum(parameter.data.abs(), mean.abs()) <= _FLUSH_BELOW
            parameter.data.masked_fill_(tiny, 0)
            mean.masked_fill_(tiny, 0)
            square.masked_fill_(square < _FLUSH_BELOW**3, 0)


def prefixed(**groups: dict[str, Tensor]) -> dict[str, Tensor]:
    """All the groups' tensors, each named `group.name`."""
    return {
        f"{group}.{name}": tensor
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
