"""The processes that a launcher such as `accelerate launch` started, or the single one without."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import InputError
from .launchers import ALONE, Place, own_place

if TYPE_CHECKING:
    import torch

T = TypeVar("T")

# The processes of an attack can end days apart, and the first to end waits for the last.
_TIMEOUT = timedelta(days=30)


def meeting_point(environment: Mapping[str, str], place: Place) -> dict[str, str]:
    """The variables that tell torch where the first process listens."""
    address = environment.get("MASTER_ADDR")
    if not address and place.local_count < place.count:
        raise InputError(
            f"These {place.count} processes may be on several machines. Set MASTER_ADDR to the "
            "name of the first one's."
        )
    return {
        "MASTER_ADDR": address or "127.0.0.1",
        "MASTER_PORT": environment.get("MASTER_PORT") or "29500",
    }


class Processes:
    """This process's `rank` among `count`. A single one does not import torch.

    They talk through Gloo, on the CPU. Accelerate's own `PartialState` will not do: on a machine
    with GPUs it takes each process of mpirun or srun for the only one, and it always chooses NCCL,
    which refuses two processes on one GPU.
    """

    def __init__(self, place: Place) -> None:
        self._place = place
        self.rank = self._place.rank
        self.count = self._place.count
        if self.count > 1:
            self._gloo = self._join()

    def _join(self) -> Any:
        import torch
        from torch import distributed

        if not distributed.is_initialized():
            os.environ.update(meeting_point(os.environ, self._place))
            # NCCL starts at its first use. The user's own code may want it later.
            backend = "cpu:gloo,cuda:nccl" if _has_nccl() else "gloo"
            distributed.init_process_group(
                backend, rank=self.rank, world_size=self.count, timeout=_TIMEOUT
            )
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if "OMP_NUM_THREADS" not in os.environ:
            own_cores = max(1, (os.cpu_count() or 1) // self._place.local_count)
            torch.set_num_threads(min(torch.get_num_threads(), own_cores))
        return distributed.new_group(backend="gloo", timeout=_TIMEOUT)

    @property
    def device(self) -> "torch.device":
        """The processes of a machine take its GPUs in turn, and share them if they are too few."""
        import torch

        if not torch.cuda.is_available():
            return torch.device("cpu")
        if self.count == 1 and not self._place.local_rank:
            return torch.device("cuda")
        return torch.device("cuda", self._place.local_rank % torch.cuda.device_count())

    def wait(self) -> None:
        """Return once every process has come this far."""
        self.gather(None)

    def gather(self, own: Any) -> list[Any]:
        """Each process's value, by rank."""
        values = [own] * self.count
        if self.count > 1:
            from torch import distributed

            distributed.all_gather_object(values, own, group=self._gloo)
        return values

    def on_first(self, action: Callable[[], T]) -> T:
        """Run `action` in the first process, and give its result or its `InputError` to all."""
        if self.count == 1:
            return action()
        result: Any = None
        refusal = None
        if self.rank == 0:
            try:
                result = action()
            except InputError as error:
                refusal = str(error)
        result, refusal = self.gather((result, refusal))[0]
        if refusal is not None:
            raise InputError(refusal)
        return result

    @cached_property
    def _each_has_its_own_gpu(self) -> bool:
        """All processes reach the same answer, also where each is shown only its own GPU."""
        import torch

        own = str(torch.cuda.get_device_properties(self.device).uuid) if _has_nccl() else None
        gpus = self.gather(own)
        return None not in gpus and len(set(gpus)) == self.count

    def add_up(self, tensors: Iterable["torch.Tensor"]) -> None:
        """Replace each tensor by its sum over the processes, in one exchange."""
        if self.count == 1:
            return
        import torch
        from torch import distributed

        parts = list(tensors)
        total = torch.cat([part.reshape(-1) for part in parts])
        if self._each_has_its_own_gpu and total.is_cuda:
            total = total.to(self.device)
            distributed.all_reduce(total)
        else:
            total = total.cpu()
            distributed.all_reduce(total, group=self._gloo)
        for part, summed in zip(parts, total.split([part.numel() for part in parts]), strict=True):
            part.copy_(summed.view(part.shape))


def _has_nccl() -> bool:
    import torch

    return torch.cuda.is_available() and torch.distributed.is_nccl_available()


_processes_at = cache(Processes)


def processes() -> Processes:
    return _processes_at(own_place())


@contextmanager
def doing_shard(shard: str | None) -> Iterator[None]:
    """Inside it, processes that were given different shards each work alone."""
    shards_differ = shard is not None and len(set(processes().gather(shard))) > 1
    token = ALONE.set(ALONE.get() or shards_differ)
    try:
        yield
    finally:
        ALONE.reset(token)
