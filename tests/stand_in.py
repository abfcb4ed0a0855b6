"""A stand-in for a GPU, which torch and the package take for `cuda`. It computes on the CPU.

Like a GPU it refuses to mix its tensors with the CPU's, or to give one to NumPy, and it can run out
of memory. Like Apple's, it has no `ndtri`. A tensor is on it if its storage has a mark.
"""

import math
from contextlib import nullcontext

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda", 0)
CPU = torch.device("cpu")
# These take tensors from both devices.
MIXING = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
INDEXING = {"__getitem__", "__setitem__"}


def is_on_gpu(tensor):
    with torch._C.DisableTorchFunction():
        return hasattr(tensor.untyped_storage(), "on_gpu")


def names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class Generator(torch.Generator):
    """A CPU's generator that remembers which device it was made for."""

    def __new__(cls, device="cpu"):
        made = super().__new__(cls)
        made.on_gpu = names_gpu(device)
        return made


class StandIn(TorchFunctionMode):
    """Enter it to have a GPU.

    Attributes:
        memory: The bytes of the largest tensor that fits.
        has_float64: Apple's GPUs do not.
        largest: Those of the largest that it has held.
        uploaded: The bytes that were copied to it.
    """

    def __init__(self, monkeypatch):
        super().__init__()
        self.memory = math.inf
        self.has_float64 = True
        self.largest = self.uploaded = 0
        self.generator = own = Generator("cuda")
        monkeypatch.setattr(torch, "Generator", Generator)
        for name, function in {
            "is_available": lambda: True,
            "device": lambda _: nullcontext(),
            "is_current_stream_capturing": lambda: False,
            "is_bf16_supported": lambda **_: False,
            "get_rng_state": lambda device=None: own.get_state(),
            "set_rng_state": lambda state, device=None: own.set_state(state),
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.__name__
        attribute = func.__self__.__name__ if name == "__get__" else None
        if name == "_parse_to":
            return func(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_gpu = any(map(is_on_gpu, tensors))
        if on_gpu and attribute in ("device", "is_cpu", "is_cuda"):
            return {"device": GPU, "is_cpu": False, "is_cuda": True}[attribute]
        if name in ("to", "cpu"):
            return self._moved(*args, *["cpu"] * (name == "cpu"), **kwargs)
        if kwargs.get("device") is not None:
            on_gpu = names_gpu(kwargs["device"])
            kwargs = kwargs | {"device": CPU}
            if name in ("tensor", "as_tensor"):
                return self._moved(func(*args, **kwargs), GPU if on_gpu else CPU)
        elif on_gpu and name not in MIXING:
            self._refuse_mixing(name, args, tensors)
        if not on_gpu:
            return func(*args, **kwargs)
        if name in ("numpy", "__array__", "special_ndtri"):
            raise TypeError(f"The stand-in GPU has no {name}.")
        if kwargs.get("generator") and not getattr(kwargs["generator"], "on_gpu", False):
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        result = self._drawing_own_numbers(func, args, kwargs)
        return result if name in MIXING else tree_map(self._held, result)

    def _refuse_mixing(self, name, args, tensors):
        """A CPU's scalar goes anywhere, and its indices can index a GPU's tensor."""
        if name in INDEXING:
            tensors = [each for each in (args[0], *args[2:]) if isinstance(each, Tensor)]
        if any(each.ndim and not is_on_gpu(each) for each in tensors):
            raise RuntimeError(f"Expected all tensors of {name} to be on the same device.")

    def _drawing_own_numbers(self, func, args, kwargs):
        if not any(word in func.__name__ for word in ("rand", "dropout", "attention")):
            return func(*args, **kwargs)
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self.generator.get_state())
            result = func(*args, **kwargs)
            self.generator.set_state(torch.get_rng_state())
        return result

    def _moved(self, tensor, *args, **kwargs):
        if args and isinstance(args[0], Tensor):
            device, dtype = GPU if is_on_gpu(args[0]) else CPU, args[0].dtype
        else:
            kwargs.pop("copy", None)
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = is_on_gpu(tensor) if device is None else names_gpu(device)
        result = tensor.to(dtype or tensor.dtype, copy=to_gpu != is_on_gpu(tensor))
        if to_gpu and not is_on_gpu(tensor):
            self.uploaded += result.nbytes
        return self._held(result) if to_gpu else result

    def _held(self, value):
        if isinstance(value, Tensor) and not is_on_gpu(value):
            if value.dtype == torch.float64 and not self.has_float64:
                raise TypeError("The stand-in GPU has no float64.")
            if value.nbytes > self.memory:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            self.largest = max(self.largest, value.nbytes)
            value.untyped_storage().on_gpu = True
        return value
