"""UniT's losses. `DRLoss` plugs into any model."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, relu

from ..support.errors import InputError
from ..training.stages import leads


class DRLoss(nn.Module):
    """UniT's decoupled regularisation (DR) loss (Ye et al. 2023), for any classifier.

    CE(g(z'), y) + beta * max(0, |z' - z| - alpha * M(z + noise) - xi), where z and z' represent the
    clean and the perturbed input, g is the last layer, M is g's margin where that is positive, and
    CE is the cross-entropy. It helps a smoothed model's votes agree, and certifies nothing by
    itself.

    Args:
        nu: The standard deviation of the Gaussian noise on z.
        alpha: How much distance each unit of margin excuses.
        beta: The weight of the regulariser.
        xi: The distance that is always free.

    Example:
        >>> import torch
        >>> head = torch.nn.Linear(8, 2)
        >>> clean = torch.randn(4, 8)
        >>> perturbed = clean + torch.randn(4, 8)
        >>> loss = tac.DRLoss(beta=0.5)(clean, perturbed, head, torch.tensor([0, 1, 1, 0]))
        >>> loss.backward()
        >>> head.weight.grad.shape
        torch.Size([2, 8])
    """

    def __init__(
        self, nu: float = 0.1, alpha: float = 0.7, beta: float = 1.0, xi: float = 0.6
    ) -> None:
        super().__init__()
        if not all(value >= 0 for value in (nu, alpha, beta, xi)):
            raise InputError("DRLoss needs nu, alpha, beta and xi of 0 or more.")
        self.nu = nu
        self.alpha = alpha
        self.beta = beta
        self.xi = xi

    def forward(
        self, clean: Tensor, perturbed: Tensor, head: Callable[[Tensor], Tensor], labels: Tensor
    ) -> Tensor:
        """The mean loss of some texts, as a scalar. The noise comes from torch's generator.

        Args:
            clean: [n, d]: z, the input of the last layer for each text.
            perturbed: [n, d]: z', the same for a perturbed copy of each text.
            head: The last layer, from [n, d] to logits [n, classes].
            labels: [n]: class numbers.

        Example:
            Both classes tie, so the loss is ln 2 plus the distance of 5, less `xi`.

            >>> import torch
            >>> clean = torch.zeros(1, 4)
            >>> perturbed = torch.full((1, 4), 2.5)
            >>> head = lambda z: z[:, :2]
            >>> loss = tac.DRLoss(nu=0, xi=1)(clean, perturbed, head, torch.tensor([0]))
            >>> round(loss.item(), 3)
            4.693
        """
        noisy = clean + self.nu * torch.randn_like(clean)
        margin = relu(leads(head(noisy), labels))
        distance = torch.linalg.vector_norm(perturbed - clean, dim=-1)
        excess = relu(distance - self.alpha * margin - self.xi)
        return cross_entropy(head(perturbed), labels) + self.beta * excess.mean()


def radius_shortfall(
    logits: Tensor, labels: Tensor, needed: Tensor, sigma: float, mu: float
) -> Tensor:
    """UniT Type II's hinge: the mean of max(0, needed radius - certified radius + mu).

    Radii are in units of `sigma`. The certified one is estimated from the softmax of one noisy
    pass, `logits` [n, classes].
    """
    probabilities = logits.float().softmax(1)
    own = labels[:, None]
    right = probabilities.gather(1, own)[:, 0].clamp(0.01, 0.99)
    rival = probabilities.scatter(1, own, 0).max(1)[0].clamp(0.01, 0.99)
    # The normal quantile is sqrt(2) * erfinv(2p - 1). Apple's GPUs have no `ndtri`.
    radius = (torch.erfinv(2 * right - 1) - torch.erfinv(2 * rival - 1)) / math.sqrt(2)
    return relu(needed / sigma - radius + mu).mean()
