"""An ensemble of TextCNNs, trained side by side and stored as one wider TextCNN.

Its logits are the mean of its members'. The bounds, the exact search and `check` see one network,
so an attacker must fool the members with the same swaps.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from ...kernels.batch import Batch
from ...support.arrays import Array
from ...training.stages import Stage, Step, Trainer, TrainingData, prefixed
from ..kernels.shape import Convolutions
from ..kernels.weights import Weights
from ..model import TextCNN
from ..recipe import TextCNNRecipe
from .texts import EncodedTexts
from .trainer import TextCNNTrainer


def trainer(recipe: TextCNNRecipe, data: TrainingData) -> Trainer:
    return (EnsembleTrainer if recipe.ensemble > 1 else TextCNNTrainer)(recipe, data)


class EnsembleTrainer:
    """Each member has its own starting weights, order of rows, dropout and word vectors."""

    def __init__(self, recipe: TextCNNRecipe, data: TrainingData) -> None:
        self._encoded = EncodedTexts(recipe, data)
        seeds = np.random.SeedSequence(recipe.seed).generate_state(recipe.ensemble).tolist()
        self._members = [
            TextCNNTrainer(recipe.model_copy(update={"seed": seed}), data, self._encoded)
            for seed in seeds
        ]

    def stages(self) -> list[Stage]:
        stages = zip(*(member.stages() for member in self._members), strict=True)
        return [self._side_by_side(same) for same in stages]

    def _side_by_side(self, stages: Sequence[Stage]) -> Stage:
        """One stage that takes a step of each member's."""

        def take_steps(step: Step) -> float:
            own_steps = [replace(step, rng=rng) for rng in step.rng.spawn(len(stages))]
            losses = [stage.step(own) for stage, own in zip(stages, own_steps, strict=True)]
            return float(np.mean(losses))

        def measure() -> dict[str, float]:
            sizes = [member.measure_boxes()["box_size"] for member in self._members]
            figures = {}
            if stages[0].name == "classifier":
                figures = self._encoded.held_out_figures(self._logits, self._members[0].limit)
            return figures | {"box_size": float(np.mean(sizes))}

        return replace(stages[0], step=take_steps, measure=measure)

    def _logits(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        each = [torch.stack(member.final_logits(batch, classes)) for member in self._members]
        clean, worst = torch.stack(each).mean(0)
        return clean, worst

    def state(self) -> dict[str, Tensor]:
        states = {f"member{number}": each.state() for number, each in enumerate(self._members)}
        return prefixed(**states)

    def words(self) -> list[str]:
        return self._encoded.vocabulary.words

    def finish(self) -> TextCNN:
        weights = merged([member.finish().weights for member in self._members])
        return self._encoded.model(weights)


def merged(members: Sequence[Weights]) -> Weights:
    """One network for the mean logits of networks that share a shape and a vocabulary.

    Each layer holds the members' units side by side, with zero weights between two members.
    """
    shape = members[0].shape

    def whole(name: str) -> list[Array]:
        return [member.tensors[name] for member in members]

    def blocks(name: str, axis: int = 0) -> list[tuple[Array, ...]]:
        """For each width, or each offset of a width, that block of every member's filters."""
        cut = [np.split(each, each.shape[axis] // shape.filters, axis) for each in whole(name)]
        return list(zip(*cut, strict=True))

    tensors = {
        "embedding": np.hstack(whole("embedding")),
        "project.weight": block_diag(*whole("project.weight")),
        "project.bias": np.hstack(whole("project.bias")),
        "filters.weight": np.vstack([block_diag(*same) for same in blocks("filters.weight")]),
        "filters.bias": np.hstack([np.hstack(same) for same in blocks("filters.bias")]),
        "hidden.weight": np.hstack([block_diag(*same) for same in blocks("hidden.weight", 1)]),
        "hidden.bias": np.hstack(whole("hidden.bias")),
        "output.weight": np.hstack(whole("output.weight")) / len(members),
        "output.bias": np.mean(whole("output.bias"), axis=0),
    }
    return Weights(Convolutions(shape.widths, shape.filters * len(members)), tensors)
