"""Inference in true float32, whatever faster arithmetic the caller has switched on.

torch 2.9 added `fp32_precision` switches to its older `allow_tf32` flags, and refuses to read a
flag that disagrees with them. So both kinds are set, and both are put back.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import backends

# The settings are the whole process's. The first thread in makes them, and the last undoes them.
_lock = threading.Lock()
_undo = ExitStack()
_users = 0


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """No gradients, bfloat16 or TF32. The caller's settings are as they were afterwards."""
    global _users
    with _lock:
        if not _users:
            _undo.callback(_set_switches, [each.fp32_precision for each in _switches()])
            _undo.callback(_set_flags, *_set_flags("highest", False))
        _users += 1
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _switches() -> list[Any]:
    """Each comes after its parent, which it follows while it is `none`."""
    if not hasattr(backends, "fp32_precision"):
        return []
    cudnn: Any = backends.cudnn  # torch's annotations lack these modules' operations.
    mkldnn: Any = backends.mkldnn
    operations = [backends.cuda.matmul, cudnn.conv, cudnn.rnn]
    return [backends, cudnn, mkldnn, *operations, mkldnn.matmul, mkldnn.conv, mkldnn.rnn]


def _set_switches(values: list[str]) -> None:
    """A switch that can follow its parent is left to."""
    for switch, value in zip(_switches(), values, strict=True):
        for attempt in ("none", value):
            if switch.fp32_precision != value:
                switch.fp32_precision = attempt


def _set_flags(products: str, convolutions: bool) -> tuple[str, bool]:
    """Turn the switches to float32, and then set the two older flags. Returns what those were."""
    _set_switches(["ieee"] * len(_switches()))
    if (old_products := torch.get_float32_matmul_precision()) != products:
        torch.set_float32_matmul_precision(products)
    try:
        old_convolutions = backends.cudnn.allow_tf32
    except RuntimeError:  # It disagrees with the switches, so it is on.
        old_convolutions = True
    if old_convolutions != convolutions:
        backends.cudnn.allow_tf32 = convolutions
    return old_products, old_convolutions
