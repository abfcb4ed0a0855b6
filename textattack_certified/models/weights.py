"""Telling torch models apart by their weights."""

import hashlib
from typing import Any

import torch


def weights_fingerprint(module: torch.nn.Module) -> str:
    """A digest of each tensor's name, type, shape and values."""
    digest = hashlib.sha256()
    for name, tensor in module.state_dict().items():
        digest.update(name.encode())
        if not _is_plain_tensor(tensor):
            digest.update(repr(tensor).encode())
            continue
        digest.update(f" {tensor.dtype} {tuple(tensor.shape)} ".encode())
        flat = tensor.detach().cpu().contiguous().reshape(-1)
        digest.update(flat.view(torch.uint8).numpy().data)
    return digest.hexdigest()[:16]


def _is_plain_tensor(value: Any) -> bool:
    """Quantised, sparse and offloaded weights have no array of bytes to read."""
    if not isinstance(value, torch.Tensor):
        return False
    return value.layout == torch.strided and not (value.is_quantized or value.is_meta)
