"""Random numbers for torch that neither come from nor advance the generator that threads share."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional, init
from torch.overrides import TorchFunctionMode

_FILLING = {Tensor.uniform_, Tensor.normal_, init.uniform_, init.normal_, init.kaiming_uniform_}


class OwnGenerator(TorchFunctionMode):
    """Inside it, the entering thread's draws on the CPU come from `generator`.

    torch's layers and Hugging Face's take no generator, so their calls are given one here. It
    covers the functions that our networks call, and draws what torch would from the same seed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.generator = torch.Generator()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.rand or (func in _FILLING and (args or [kwargs["tensor"]])[0].is_cpu):
            kwargs["generator"] = kwargs.get("generator") or self.generator
        elif func in _REPLACEMENTS and args[0].is_cpu:
            return _REPLACEMENTS[func](self.generator, *args, **kwargs)
        return func(*args, **kwargs)


def _uniform_like(generator: torch.Generator, like: Tensor) -> Tensor:
    return torch.empty_like(like).uniform_(generator=generator)


def _normal_like(generator: torch.Generator, like: Tensor) -> Tensor:
    return torch.empty_like(like).normal_(generator=generator)


def _dropout(
    generator: torch.Generator,
    values: Tensor,
    p: float,
    training: bool = True,
    inplace: bool = False,
) -> Tensor:
    if not training or not p:
        return values
    return values * torch.empty_like(values).bernoulli_(1 - p, generator=generator).div_(1 - p)


def _attention(
    generator: torch.Generator,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    **options: Any,
) -> Tensor:
    """An encoder's attention, which is not causal. With dropout, torch's own is no quicker."""
    if not dropout_p:
        return functional.scaled_dot_product_attention(query, key, value, attn_mask, **options)
    scores = query @ key.mT * (options.get("scale") or query.shape[-1] ** -0.5)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        scores = scores.masked_fill(~attn_mask, -torch.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    return _dropout(generator, scores.softmax(-1), dropout_p) @ value


_REPLACEMENTS: dict[Any, Callable[..., Tensor]] = {
    torch.rand_like: _uniform_like,
    torch.randn_like: _normal_like,
    functional.dropout: _dropout,
    functional.scaled_dot_product_attention: _attention,
}
