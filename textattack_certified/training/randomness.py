"""Training's random numbers, which depend on its seed alone and leave the caller's as they were."""

from typing import Any

import numpy as np
import torch

from ..support.parallel.processes import processes
from .generators import OwnGenerator


class Randomness(OwnGenerator):
    """A GPU's fused kernels take no generator, so there its own is seeded, and then put back."""

    def __init__(self, seed: int, device: torch.device) -> None:
        super().__init__()
        self._seed = seed
        self._device = device
        self._accelerator: Any = None if device.type == "cpu" else torch.get_device_module(device)
        if self._accelerator:
            self._callers_state = self._accelerator.get_rng_state(device)

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if self._accelerator:
            self._accelerator.set_rng_state(self._callers_state, self._device)

    def seed_torch(self, seed: int) -> None:
        self.generator.manual_seed(seed)
        if self._accelerator:
            state = torch.Generator(self._device).manual_seed(seed).get_state()
            self._accelerator.set_rng_state(state, self._device)

    def start_step(self, step: int) -> np.random.Generator:
        """Each step has its own seeds, so a resumed run draws what an unbroken one would."""
        rng = np.random.default_rng([self._seed, step, 1])
        self.seed_torch(int(rng.integers(2**62)) + processes().rank)
        return rng
