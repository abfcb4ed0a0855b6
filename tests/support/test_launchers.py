"""Each launcher's processes find their ranks, their GPUs and each other."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch

import textattack_certified as tac
from textattack_certified.support.parallel import processes
from textattack_certified.support.parallel.launchers import Place, place_in
from textattack_certified.support.parallel.processes import meeting_point

from ..toys import run

TORCHRUN = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_WORLD_SIZE=4"
OPEN_MPI = (
    "OMPI_COMM_WORLD_RANK={0} OMPI_COMM_WORLD_SIZE=2 "
    "OMPI_COMM_WORLD_LOCAL_RANK={0} OMPI_COMM_WORLD_LOCAL_SIZE=2"
)
SRUN = "SLURM_PROCID=3 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NUM_NODES=2"
SRUN_PMI = "PMI_RANK=1 PMI_SIZE=2 SLURM_LOCALID=1 SLURM_STEP_NUM_NODES=1"


def variables(text):
    return dict(pair.split("=") for pair in text.split())


@pytest.mark.parametrize(
    ("environment", "place"),
    [
        ("", Place()),
        (TORCHRUN, Place(5, 8, 1, 4)),
        (OPEN_MPI.format(1), Place(1, 2, 1, 2)),
        ("PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1", Place(2, 3, 0, 1)),
        (f"{SRUN_PMI} MASTER_ADDR=node", Place(1, 2, 1, 2)),
        (f"{SRUN_PMI} MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2", Place(1, 2, 1, 2)),  # mpirun in a job.
        (SRUN_PMI, Place()),
        ("PMI_RANK=1 PMI_SIZE=2 SLURM_ARRAY_TASK_ID=1", Place()),
        (f"{SRUN} MASTER_ADDR=node", Place(3, 4, 1, 2)),
        (f"{SRUN} MASTER_ADDR=node WORLD_SIZE=4", Place(3, 4, 1, 2)),
        (f"{SRUN} MASTER_ADDR=node {TORCHRUN}", Place(5, 8, 1, 4)),
        (SRUN, Place()),  # Shards.
        ("SLURM_PROCID=0 SLURM_NTASKS=4 MASTER_ADDR=node", Place()),  # A batch script itself.
    ],
)
def test_places(environment, place):
    assert place_in(variables(environment)) == place


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ("WORLD_SIZE=2", "RANK is not"),
        ("RANK=2 WORLD_SIZE=2", "less than WORLD_SIZE"),
        ("RANK=first WORLD_SIZE=2", "not a whole number"),
    ],
)
def test_variables_that_would_hang_are_refused(environment, cause):
    with pytest.raises(tac.InputError, match=cause):
        place_in(variables(environment))


def test_only_several_machines_need_an_address():
    assert meeting_point({}, Place(1, 2, 1, 2))["MASTER_ADDR"] == "127.0.0.1"
    with pytest.raises(tac.InputError, match="MASTER_ADDR"):
        meeting_point({}, Place(1, 2, 0, 1))


@pytest.mark.parametrize(("gpus", "index", "nccl"), [(1, 0, False), (2, 1, True)])
def test_nccl_is_for_processes_with_a_gpu_each(gpus, index, nccl, monkeypatch):
    for name, value in variables(OPEN_MPI.format(1)).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(processes, "_has_nccl", lambda: True)
    monkeypatch.setattr(processes.Processes, "_join", lambda _: None)
    monkeypatch.setattr(processes.Processes, "gather", lambda _, own: ["cuda:0", own])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda at: SimpleNamespace(uuid=at))
    group = processes.Processes(place_in(os.environ))
    assert (group.rank, group.count, group.device) == (1, 2, torch.device("cuda", index))
    assert group._each_has_its_own_gpu == nccl


def launched(launcher, python, arguments):
    """What each of two processes prints. `{0}` in the launcher and the arguments is the rank."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = {"MASTER_PORT": str(free.getsockname()[1])}

    def start(rank):
        environment = os.environ | variables(launcher.format(rank)) | port
        own = [str(argument).format(rank) for argument in arguments]
        return run(python, "-m", "textattack_certified", *own, env=environment)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(start, (0, 1)))


@pytest.mark.parametrize(
    "launcher",
    [
        OPEN_MPI,
        "SLURM_PROCID={0} SLURM_LOCALID={0} SLURM_STEP_NUM_TASKS=2 MASTER_ADDR=127.0.0.1",
    ],
    ids=["mpirun", "srun"],
)
def test_two_processes_share_a_run(launcher, robust, forked_python, tmp_path):
    arguments = ["certify", robust, "--data", "demo:test", "--out", tmp_path]
    first, second = launched(launcher, forked_python, arguments)
    assert "Read 300" in first and "300 texts, clean" in first and "300" not in second
    assert list(tac.Results(tmp_path)) == list(tac.certify(robust, "demo:test"))


ARRAY = "SLURM_ARRAY_TASK_ID={0} PMI_RANK={0} PMI_SIZE=2"


@pytest.mark.parametrize("launcher", [ARRAY, f"{ARRAY} MASTER_ADDR=127.0.0.1", OPEN_MPI])
def test_processes_with_their_own_shards_work_alone(launcher, robust, forked_python, tmp_path):
    own = ["--shard", "{0}/2", "--out", tmp_path / "{0}"]
    printed = launched(launcher, forked_python, ["certify", robust, "--data", "demo:test", *own])
    assert all("150 texts, clean" in each for each in printed)
    for rank in (0, 1):
        expected = tac.certify(robust, "demo:test", shard=f"{rank}/2")
        assert list(tac.Results(tmp_path / str(rank))) == list(expected)


def test_processes_with_the_same_shard_share_it(robust, forked_python, tmp_path):
    arguments = ["certify", robust, "--data", "demo:test", "--shard", "1/2", "--out", tmp_path]
    first, second = launched(OPEN_MPI, forked_python, arguments)
    assert "150 texts, clean" in first and "150" not in second
