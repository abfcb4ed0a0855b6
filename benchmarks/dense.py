"""The baseline: EIBC+IBP in dense torch, as the paper describes it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import (
    conv1d,
    cross_entropy,
    dropout,
    embedding,
    linear,
    one_hot,
    pad,
    relu,
)

from textattack_certified.kernels.batch import Batch
from textattack_certified.training.eibc.loss import EIBCLoss

_NEGATIVES = 8


class DenseTextCNN(nn.Module):
    """The paper's architecture for two classes.

    `rows` [texts, tokens, 1 + most synonyms] are embedding rows, each token's own first. `mask`
    [texts, tokens] is False for padding, and `labels` is [texts].
    """

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors.clone())
        self.project = nn.Linear(vectors.shape[1], 200)
        self.convolutions = nn.ModuleList(nn.Conv1d(200, 200, width) for width in (2, 3, 4))
        self.hidden = nn.Linear(600, 600)
        self.output = nn.Linear(600, 2)

    def _convolve(self, inputs: Tensor, radii: bool = False) -> Tensor:
        """[texts, features, tokens]. `radii` go through the weights' absolute values."""
        outputs = []
        for layer in self.convolutions:
            width = layer.kernel_size[0]
            padded = pad(inputs.transpose(1, 2), ((width - 1) // 2, width // 2))
            outputs.append(conv1d(padded, layer.weight.abs()) if radii else layer(padded))
        return torch.cat(outputs, dim=1)

    def _pool(self, outputs: Tensor, mask: Tensor) -> Tensor:
        pooled = (relu(outputs) * mask[:, None]).max(2)[0]
        return dropout(pooled, 0.2, self.training)

    def projected(self, rows: Tensor) -> Tensor:
        """The first layer's output for each of `rows`, before its ReLU."""
        return self.project(embedding(rows, self.vectors.detach()))

    def clean(self, projected: Tensor, mask: Tensor) -> Tensor:
        """The logits [texts, 2] of the texts as they are."""
        own = relu(projected[:, :, 0]) * mask[..., None]
        features = self._pool(self._convolve(own), mask)
        return self.output(relu(self.hidden(features)))

    def worst(
        self, projected: Tensor, mask: Tensor, labels: Tensor, epsilon: float = 1.0
    ) -> Tensor:
        """[texts, 2]: the lower bound on the true class's logit, and the upper on the other's."""
        own = projected[:, :, 0]
        lower = relu(own.lerp(projected.min(2)[0], epsilon)) * mask[..., None]
        upper = relu(own.lerp(projected.max(2)[0], epsilon)) * mask[..., None]

        centre = self._convolve((upper + lower) / 2)
        radius = self._convolve((upper - lower) / 2, radii=True)
        lower = self._pool(centre - radius, mask)
        upper = self._pool(centre + radius, mask)

        centre, radius = _interval_through(self.hidden, lower, upper)
        centre, radius = _interval_through(
            self.output, relu(centre - radius), relu(centre + radius)
        )
        return centre + radius * (1 - 2 * one_hot(labels, 2))

    def loss(self, rows: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """The clean, the worst-case and the EIBC loss, with epsilon and beta at one half."""
        projected = self.projected(rows)
        clean = cross_entropy(self.clean(projected, mask), labels)
        worst = cross_entropy(self.worst(projected, mask, labels, 0.5), labels)

        words = rows[mask]
        negatives = torch.randint(len(self.vectors), (len(words), _NEGATIVES))
        vectors = embedding(torch.cat([words, negatives], dim=1), self.vectors)
        own, synonyms, others = vectors.split([1, words.shape[1] - 1, _NEGATIVES], dim=1)
        return (clean + worst) / 2 + EIBCLoss()(own[:, 0], synonyms, others)


def _interval_through(layer: nn.Linear, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and the radius of the layer's output."""
    return layer((upper + lower) / 2), linear((upper - lower) / 2, layer.weight.abs())


def padded_options(batch: Batch) -> np.ndarray:
    """[slots, most options]: each slot's own word, then its others, padded with its own."""
    sizes = np.diff(batch.starts)
    most = sizes.max(initial=0)
    padded = np.repeat(np.arange(batch.slots)[:, None], 1 + most, axis=1)
    padded[:, 1:][np.arange(most) < sizes[:, None]] = batch.others
    return padded
