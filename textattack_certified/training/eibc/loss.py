"""The EIBC loss, as a module that plugs into any model."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ...support.errors import InputError


class EIBCLoss(nn.Module):
    """The triplet loss of EIBC, the embedding interval bound constraint, for any word embedding.

    A word's loss (Wang et al. 2023, equations 9 to 12) is the norm of the box around it that holds
    its synonyms, plus the mean of max(0, `alpha` - distance) over some random other words. It makes
    interval bounds tighter, and certifies nothing by itself.

    Args:
        alpha: The distance at which to keep other words, 0 or more.
        p: The norm: 1, 2 or `math.inf`.

    Example:
        A word at the origin has two synonyms, whose box has the radii 3 and 4. One other word lies
        at a distance of 2, which is 8 too near.

        >>> import torch
        >>> word = torch.zeros(1, 2)
        >>> synonyms = torch.tensor([[[3.0, 1.0], [-1.0, -4.0]]])
        >>> others = torch.tensor([[[1.0, 1.0]]])
        >>> tac.EIBCLoss(alpha=10, p=1)(word, synonyms, others).item()
        15.0
    """

    def __init__(self, alpha: float = 10.0, p: float = 1) -> None:
        super().__init__()
        if float(p) not in (1, 2, math.inf) or not alpha >= 0:
            raise InputError(f"EIBCLoss needs p = 1, 2 or inf and alpha >= 0, not {p} and {alpha}.")
        self.alpha = alpha
        self.p = float(p)

    def forward(
        self,
        words: Tensor,
        synonyms: Tensor,
        strangers: Tensor,
        mask: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> Tensor:
        """The mean loss of some words, as a scalar with a gradient for all three sets of vectors.

        Args:
            words: [n, d]: the words' vectors.
            synonyms: [n, k, d]: the vectors of each word's synonyms.
            strangers: [n, m, d]: the vectors of random other words, the triplets' negatives.
            mask: [n, k]: False for padding, where a word has fewer than k synonyms.
            weights: [n]: makes the mean a weighted one.

        Example:
            >>> import torch
            >>> synonyms = torch.tensor([[[3.0], [99.0]]])
            >>> mask = torch.tensor([[True, False]])
            >>> far = torch.tensor([[[50.0]]])
            >>> tac.EIBCLoss()(torch.zeros(1, 1), synonyms, far, mask).item()
            3.0
        """
        gaps = (synonyms - words.unsqueeze(-2)).abs()
        if mask is not None:
            gaps = gaps * mask.unsqueeze(-1)
        box = gaps.max(-2)[0] if gaps.shape[-2] else torch.zeros_like(words)
        distances = torch.linalg.vector_norm(strangers - words.unsqueeze(-2), self.p, dim=-1)
        box_size = torch.linalg.vector_norm(box, self.p, dim=-1)
        losses = box_size + relu(self.alpha - distances).mean(-1)
        if weights is None:
            return losses.mean()
        return (losses * weights).sum() / weights.sum()
