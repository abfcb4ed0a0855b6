"""Where a process stands among those that torchrun, Accelerate, mpirun or srun started."""

import os
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace

from ..errors import InputError


@dataclass(frozen=True)
class Place:
    """This process's `rank` among `count`, and the same among those on its own machine."""

    rank: int = 0
    count: int = 1
    local_rank: int = 0
    local_count: int = 1


# Each launcher's variables for the fields of `Place`. One launcher can start another, as in
# `srun accelerate launch`, so the innermost come first.
_VARIABLES = (
    ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    (
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
    ),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
)


# Set while this process has a `--shard` to itself.
ALONE = ContextVar("alone", default=False)


def own_place() -> Place:
    place = place_in(os.environ)
    return replace(place, rank=0, count=1) if ALONE.get() else place


def place_in(environment: Mapping[str, str]) -> Place:
    """The place that the launcher's variables give, or that of a single process."""

    def number(name: str, default: int = 0) -> int:
        value = environment.get(name) or str(default)
        if not value.isdecimal():
            raise InputError(f"{name} is '{value}', and not a whole number. Correct or unset it.")
        return int(value)

    # srun also starts tasks that have nothing to do with each other, such as shards, and may give
    # them PMI's variables. Those that are to work together are told where to meet.
    is_told = "MASTER_ADDR" in environment
    in_slurm = any(name.startswith("SLURM_") for name in environment)
    pmi_is_sruns = in_slurm and "MPI_LOCALNRANKS" not in environment
    on_one_node = number("SLURM_STEP_NUM_NODES") == 1
    for rank, count, local_rank, local_count in _VARIABLES:
        if rank == "PMI_RANK" and pmi_is_sruns and not is_told:
            continue
        if rank in environment and count in environment:
            if number(rank) >= number(count):
                raise InputError(f"{rank} must be less than {count}. Correct or unset them.")
            local = number(local_rank, number("SLURM_LOCALID"))
            beside = number(local_count, number(count) if on_one_node else 1)
            return Place(number(rank), number(count), local, beside)

    if "SLURM_STEP_NUM_TASKS" in environment and is_told:
        tasks = number("SLURM_STEP_NUM_TASKS")
        beside = -(-tasks // max(1, number("SLURM_STEP_NUM_NODES")))
        return Place(number("SLURM_PROCID"), tasks, number("SLURM_LOCALID"), beside)
    if number("WORLD_SIZE") > 1:
        raise InputError(
            "WORLD_SIZE is set and RANK is not, so every process would take itself for the first. "
            "Start them with accelerate launch, torchrun, mpirun or srun, or unset WORLD_SIZE."
        )
    return Place()
