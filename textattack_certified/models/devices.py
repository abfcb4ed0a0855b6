"""Where a torch model runs, and its quickest float32 products on a CPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..support.errors import InputError, brief, is_out_of_memory
from ..support.parallel.processes import processes
from .token_limit import TO_THE_CPU


def usable_device(name: str | None) -> torch.device:
    """The device that `--device` names. Under a launcher, `cuda` is each process's own."""
    if name is None:
        return processes().device
    try:
        device = torch.device(name)
        if device.index is None and device.type == processes().device.type:
            device = processes().device
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ValueError, ImportError) as error:
        raise _unusable(name, error) from None
    return device


def moved(module: Any, name: str | None) -> torch.device:
    """Move `module` to the device that `--device` names, and return that."""
    device = usable_device(name)
    try:
        module.to(device)
    except (RuntimeError, TypeError, ValueError) as error:
        raise _unusable(str(device), error) from None
    return device


class Placement:
    """A model that we load stays on the CPU until it is first run, so `--device` comes in time."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self._device: torch.device | None = None

    def move_to(self, name: str | None) -> None:
        self._device = None  # A move that fails may leave a part on each device.
        self._device = moved(self._module, name)

    def device(self) -> torch.device:
        """Where it is to run. If no device was named, it now goes to a GPU, if there is one."""
        self._device = self._device or moved(self._module, None)
        return self._device


def _unusable(name: str, error: Exception) -> InputError:
    if is_out_of_memory(error):
        return InputError(f"The device '{name}' has too little memory for the model. {TO_THE_CPU}")
    return InputError(f"Cannot use the device '{name}' ({brief(error)}). Leave out --device.")


class OneDNNLinear(TorchFunctionMode):
    """Inside it, float32 linear layers on a CPU run in oneDNN, in float32 and without gradients.

    Torch gives them to MKL, which takes twice as long on AMD's processors. Only the order of each
    sum differs, as it does between two batch sizes.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        is_linear = func is torch.nn.functional.linear and len(args) == 3 and not kwargs
        if is_linear and torch.backends.mkldnn.is_available() and all(map(_fits, args)):
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


def _fits(tensor: Any) -> bool:
    if tensor is None:
        return True
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and tensor.is_cpu and tensor.dtype == torch.float32 and tensor.numel() > 0
