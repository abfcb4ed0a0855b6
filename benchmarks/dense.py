"""The baseline: EIBC+IBP in dense torch, as the paper describes it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, cross_entropy, embedding, linear, pad, relu

from textattack_certified.training.losses import EIBCLoss


class DenseTextCNN(nn.Module):
    """Input is [texts, tokens, 1 + most synonyms] embedding rows, each token's own first."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors.clone())
        self.project = nn.Linear(vectors.shape[1], 200)
        self.convolutions = nn.ModuleList(nn.Conv1d(200, 200, width) for width in (2, 3, 4))
        self.hidden, self.output = nn.Linear(600, 600), nn.Linear(600, 2)

    def _convolve(self, inputs: Tensor, sizes: bool = False) -> Tensor:
        outputs, inputs = [], inputs.transpose(1, 2)
        for layer in self.convolutions:
            width = layer.kernel_size[0]
            weights = (layer.weight.abs(), None) if sizes else (layer.weight, layer.bias)
            outputs.append(conv1d(pad(inputs, ((width - 1) // 2, width // 2)), *weights))
        return torch.cat(outputs, dim=1)

    def _pool(self, outputs: Tensor, mask: Tensor) -> Tensor:
        pooled = (relu(outputs) * mask[:, None]).max(2)[0]
        return nn.functional.dropout(pooled, 0.2, self.training)

    def projected(self, rows: Tensor) -> Tensor:
        return self.project(embedding(rows, self.vectors.detach()))

    def clean(self, projected: Tensor, mask: Tensor) -> Tensor:
        own = relu(projected[:, :, 0]) * mask[..., None]
        return self.output(relu(self.hidden(self._pool(self._convolve(own), mask))))

    def worst(
        self, projected: Tensor, mask: Tensor, labels: Tensor, epsilon: float = 1.0
    ) -> Tensor:
        own = projected[:, :, 0]
        ends = (projected.min(2)[0], projected.max(2)[0])
        low, high = (relu(own.lerp(end, epsilon)) * mask[..., None] for end in ends)
        centre, radius = self._convolve((high + low) / 2), self._convolve((high - low) / 2, True)
        low, high = self._pool(centre - radius, mask), self._pool(centre + radius, mask)
        centre, radius = (
            self.hidden((high + low) / 2),
            linear((high - low) / 2, self.hidden.weight.abs()),
        )
        low, high = relu(centre - radius), relu(centre + radius)
        centre, radius = (
            self.output((high + low) / 2),
            linear((high - low) / 2, self.output.weight.abs()),
        )
        return centre + radius * (1 - 2 * nn.functional.one_hot(labels, 2))

    def loss(self, rows: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Half-way up the ramp: the clean, the worst-case and the EIBC loss."""
        projected, words = self.projected(rows), rows[mask]
        strangers = torch.randint(len(self.vectors), (len(words), 8))
        vectors = embedding(torch.cat([words, strangers], dim=1), self.vectors)
        own, synonyms, others = vectors.split([1, words.shape[1] - 1, 8], dim=1)
        clean = cross_entropy(self.clean(projected, mask), labels)
        worst = cross_entropy(self.worst(projected, mask, labels, 0.5), labels)
        return (clean + worst) / 2 + EIBCLoss()(own[:, 0], synonyms, others)
