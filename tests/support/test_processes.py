"""Several processes, and shards, give what one process gives."""

import json
import os
import socket

import numpy as np
import pytest
from safetensors.numpy import load_file

import textattack_certified as tac

from ..toys import BIN, run, tiny_encoder

# One launch runs every job, because starting processes is the slow part.
SCRIPT = """
import json, sys
import textattack_certified as tac
from textattack_certified.support.parallel.processes import processes

assert processes().count == 2
for function, first, options in json.loads(sys.argv[1]):
    getattr(tac, function)(first, **options)
"""


def launch(python, *arguments, **options):
    """`python` runs the launcher, and each process that it starts."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    group = [
        "--multi_gpu",
        "--num_processes",
        2,
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        port,
    ]
    variables = os.environ | {"PYTHON_EXEC": str(python)}
    return run(python, BIN / "accelerate", "launch", *group, *arguments, env=variables, **options)


def test_two_processes_match_one(robust, gaussian, unit_settings, forked_python, tmp_path):
    # Batches of 33 give the processes unequal shares, and the last leaves one with nothing.
    quiet = {"dropout": 0, "epochs": 1, "sample": 67, "batch_size": 33, "held_out": 0}
    unit = unit_settings | quiet | {"synonyms": "starter", "nu": 0, "learning_rate": 1e-3}
    transformer = "hf:" + tiny_encoder(tmp_path / "bert", "bert", classes=2)
    exhaustive = {"bound": "exhaustive", "max_swaps": 1, "synonyms": "starter"}
    exhaustive["label_column"] = "none"
    jobs = [
        ("certify", str(robust), {"data": "demo:test"}),
        ("certify", str(gaussian), {"data": "demo:test", "sample": 9}),
        ("certify", transformer, {"data": "demo:test", "sample": 9} | exhaustive),
        ("attack", str(robust), {"data": "demo:test", "sample": 9, "search": "greedy"}),
        ("train", "demo", quiet | {"eibc_steps": 5, "ramp": 0}),
        ("train", "unit-substitution", unit),
        ("train", "unit-gaussian", unit | {"sigma": 1e-9, "gamma": 0, "eibc_steps": 5}),
    ]

    def placed(name):
        return [
            (f, first, o | {"out": str(tmp_path / f"{name}{n}")})
            for n, (f, first, o) in enumerate(jobs)
        ]

    (tmp_path / "script.py").write_text(SCRIPT)
    launch(forked_python, tmp_path / "script.py", json.dumps(placed("two")))
    for number, (function, first, options) in enumerate(placed("one")):
        getattr(tac, function)(first, **options)
        one, two = tmp_path / f"one{number}", tmp_path / f"two{number}"
        if function != "train":
            assert list(tac.Results(one)) == list(tac.Results(two))
            continue
        weights, others = (load_file(folder / "model.safetensors") for folder in (one, two))
        assert tac.load(two).history[-1]["loss"] == pytest.approx(
            tac.load(one).history[-1]["loss"], rel=1e-4
        )
        gaps = np.concatenate([np.abs(weights[name] - others[name]).ravel() for name in weights])
        # Adam turns a gradient that is zero but for rounding into a step of either sign.
        assert np.quantile(gaps, 0.995) < 1e-5


def test_the_command_runs_under_accelerate(robust, forked_python, tmp_path):
    output = launch(
        forked_python,
        "-m",
        "textattack_certified",
        "certify",
        robust,
        "--data",
        "demo:test",
        cwd=tmp_path,
    )
    assert output.count("300 texts, clean") == output.count("Read 300") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("first", [0, 1])
def test_shards_read_as_one(robust, tmp_path, first, capsys):
    whole, folders = (
        tac.certify(robust, "demo:test", sample=50),
        [tmp_path / str(i) for i in range(3)],
    )
    for number, folder in enumerate(folders, first):
        tac.certify(robust, "demo:test", sample=50, shard=f"{number}/3", out=folder)
    joined = tac.Results(*folders)
    assert list(joined) == list(whole) and joined.summary["verdicts"] == whole.summary["verdicts"]
    assert tac.Report(*folders).rows == tac.Report(whole).rows
    assert len(tac.Results(*folders[:2])) < 50 and "Only 2 of" in capsys.readouterr().err
    tac.certify(robust, "demo:test", sample=51, shard="0/3", out=tmp_path / "other")
    with pytest.raises(tac.InputError, match="not shards of one run"):
        tac.Results(folders[1], tmp_path / "other")
