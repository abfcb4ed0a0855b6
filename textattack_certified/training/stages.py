"""What the training loop runs: a list of stages, and the tensors that they change."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..labels import Labels
from ..models.base import Classifier
from ..support.arrays import Array
from ..support.processes import processes
from ..threat.model import ThreatModel


class Rows(NamedTuple):
    texts: list[str]
    classes: Array


@dataclass(frozen=True)
class Material:
    """What a recipe is trained on."""

    train: Rows
    held_out: Rows
    labels: Labels
    threat: ThreatModel


@dataclass(frozen=True)
class Step:
    """`rng` is the same in every process. `done` is the share of the stage behind this step."""

    epoch: int
    index: int
    done: float
    rng: np.random.Generator


@dataclass(frozen=True)
class Stage:
    """`step` returns its loss, and `measure` the figures to log after an epoch."""

    name: str
    epochs: int
    steps_per_epoch: int
    step: Callable[[Step], float]
    measure: Callable[[], dict[str, float]]


class Trainer(Protocol):
    def stages(self) -> list[Stage]: ...

    def state(self) -> dict[str, Tensor]:
        """The live tensors that steps change. Resuming copies into them."""

    def finish(self) -> Classifier: ...


class Batches:
    """The rows of each step, as a function of the seed alone, so that resuming needs no state.

    With `lengths`, a batch holds texts of like length, which spares a transformer its padding.
    """

    def __init__(
        self, rows: int, size: int, seed: int, lengths: Sequence[int] | None = None
    ) -> None:
        self._rows, self._size, self._seed = rows, size, seed
        self._lengths = None if lengths is None else np.asarray(lengths)
        self._epoch, self._order = -1, list[Array]()
        self.per_epoch = math.ceil(rows / size)

    def __getitem__(self, step: Step) -> Array:
        if step.epoch != self._epoch:
            rng = np.random.default_rng([self._seed, step.epoch])
            order = rng.permutation(self._rows)
            if self._lengths is not None:
                pool = np.arange(self._rows) // (50 * self._size)
                order = order[np.lexsort((self._lengths[order], pool))]
            batches = np.split(order, range(self._size, self._rows, self._size))
            self._epoch, self._order = (
                step.epoch,
                [batches[i] for i in rng.permutation(len(batches))],
            )
        return self._order[step.index]


def own_share(count: int) -> slice:
    """This process's part of a batch. It can be empty."""
    return slice(processes().rank, count, processes().count)


def flat_then_cosine(done: float, flat: float) -> float:
    """A learning-rate factor: 1 for the share `flat` of a stage, then a cosine down to 0."""
    return 1.0 if done <= flat else (1 + math.cos(math.pi * (done - flat) / (1 - flat))) / 2


class DenseAdam:
    """torch's Adam, with gradients summed over the processes and all its state there at once."""

    def __init__(
        self, parameters: Iterable[Tensor], decay: float, decoupled: bool, clip: float
    ) -> None:
        self._parameters, self._clip = list(parameters), clip
        kind = torch.optim.AdamW if decoupled else torch.optim.Adam
        self._adam = kind(self._parameters, weight_decay=decay, fused=True)
        for parameter in self._parameters:
            self._adam.state[parameter] = {
                "step": torch.zeros((), device=parameter.device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def state(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": tensor
            for index, parameter in enumerate(self._parameters)
            for name, tensor in self.state_of(parameter).items()
        }

    def state_of(self, parameter: Tensor) -> dict[str, Tensor]:
        return self._adam.state[parameter]

    def step(self, rate: float, *also_summed: Tensor) -> None:
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        processes().add_up([*gradients, *also_summed])
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self._parameters, self._clip)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()


def prefixed(**groups: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        f"{group}.{name}": t for group, tensors in groups.items() for name, t in tensors.items()
    }
