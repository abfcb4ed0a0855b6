"""Killed, interrupted and competing runs lose nothing."""

import errno
import json
import random
import signal
import subprocess
import time

import pytest

import textattack_certified as tac
from textattack_certified.data.demo import demo_rows
from textattack_certified.models import storage
from textattack_certified.runs.folder import part_path
from textattack_certified.support.files.writing import locked
from textattack_certified.training import loop

from ..toys import COMMAND


def stop_when(python, arguments, ready, delay, how=signal.SIGKILL):
    """Start a command, and signal it `delay` seconds after `ready()` first holds."""
    command = [python, "-m", "textattack_certified", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 600
        while not ready() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.005)
        time.sleep(delay)
        process.send_signal(how)
        message = process.communicate()[1]
    assert process.returncode == (-how if how == signal.SIGKILL else 1), message
    return message


def size(path):
    return path.stat().st_size if path.exists() else 0


@pytest.mark.parametrize(("command", "rows", "kills"), [("certify", 2000, 3), ("attack", 60, 1)])
def test_a_killed_run_resumes(cli, fragile, forked_python, tmp_path, command, rows, kills):
    data = tmp_path / "texts.txt"
    data.write_text("\n".join(row["text"] for row in demo_rows("demo:train")[:rows]))
    arguments = [command, fragile, "--data", data, "--out"]
    cli(*arguments, tmp_path / "whole")
    expected, path = (
        (tmp_path / "whole" / "records.jsonl").read_bytes(),
        tmp_path / "broken" / "records.jsonl",
    )
    rng = random.Random(0)
    for share in sorted(rng.uniform(0.05, 0.5) for _ in range(kills)):
        least = max(share * len(expected), size(path) + 1)
        stop_when(
            forked_python,
            [*arguments, path.parent],
            lambda least=least: size(path) > least,
            rng.random() / 100,
        )
        with path.open("ab") as file:
            file.write(b'{"index": 7, "te')
    with pytest.raises(tac.InputError, match="Run its command again"):
        tac.Results(path.parent)
    assert "Resuming" in cli(*arguments, path.parent).stderr
    assert path.read_bytes() == expected
    assert (
        tac.Results(path.parent).summary["verdicts"]
        == tac.Results(tmp_path / "whole").summary["verdicts"]
    )


def test_killed_and_interrupted_training_resumes(cli, forked_python, tmp_path):
    settings = ["--set", "epochs=15", "--set", "word_dropout=0.1", "--set", "averaging=0.9"]
    arguments = ["train", "demo", *settings, "--out"]
    cli(*arguments, tmp_path / "whole")
    folder, rng = tmp_path / "broken", random.Random(0)
    checkpoint = folder / "checkpoint.safetensors"
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        stamp = checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0

        def saved(stamp=stamp):
            return checkpoint.exists() and checkpoint.stat().st_mtime_ns != stamp

        command = [*arguments, folder, "--set", "checkpoint_seconds=0.05"]
        message = stop_when(forked_python, command, saved, rng.uniform(0.02, 0.2), how)
        assert how != signal.SIGINT or ("Interrupted" in message and "Traceback" not in message)
    assert "another recipe.alpha" in cli(*arguments, folder, "--set", "alpha=3", status=2).stderr
    assert "Resuming" in cli(*arguments, folder).stderr
    assert (folder / "model.safetensors").read_bytes() == (
        tmp_path / "whole" / "model.safetensors"
    ).read_bytes()
    assert [e["loss"] for e in tac.load(folder).history] == [
        e["loss"] for e in tac.load(tmp_path / "whole").history
    ]
    assert not checkpoint.exists()


@pytest.mark.parametrize(
    ("recipe", "own"),
    [
        ("unit-gaussian", {"eibc_steps": 2}),
        ("unit-gaussian", {"eibc_steps": 2, "probe_epochs": 4}),
        ("unit-substitution", {}),
        ("paper/eibc-ibp", {}),
        ("paper/eibc-ibp", {"ensemble": 2}),
    ],
)
def test_training_resumes_after_a_full_disk(unit_settings, tmp_path, monkeypatch, recipe, own):
    small = {
        "data": "demo:train",
        "synonyms": "starter",
        "vectors": "random",
        "filters": 8,
        "hidden": 8,
    }
    settings = (unit_settings | {"dropout": 0.1} if "unit" in recipe else small) | {
        "epochs": 2,
        "sample": 100,
    }
    settings |= {"checkpoint_seconds": 0} | own
    tac.train(recipe, out=tmp_path / "whole", **settings)
    real, calls = loop.write_atomically, iter(range(100))

    def filling(path, content):
        if next(calls) == 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, content)

    monkeypatch.setattr(loop, "write_atomically", filling)
    with pytest.raises(OSError, match="No space"):
        tac.train(recipe, out=tmp_path / "broken", **settings)
    tac.train(recipe, out=tmp_path / "broken", **settings)
    assert (
        len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "broken")})
        == 1
    )


def test_a_full_disk_leaves_results_that_resume(cli, robust, tmp_path):
    import resource

    arguments = ["certify", str(robust), "--data", "demo:train", "--out", str(tmp_path)]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    expected = list(tac.certify(robust, "demo:train"))
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and "disk is full" in done.stderr and "Traceback" not in done.stderr
    cli(*arguments)
    assert list(tac.Results(tmp_path)) == expected


@pytest.mark.parametrize("moves", range(12, 18, 2))
def test_a_crash_while_overwriting_leaves_one_whole_model(tmp_path, monkeypatch, moves):
    def trained(epochs):
        model = tac.train("demo", out=tmp_path, epochs=epochs, sample=100, overwrite=epochs > 1)
        return model._classifier.fingerprint

    old = trained(1)
    real, calls = storage.Path.replace, iter(range(8, 100))

    def dying(self, target):
        if next(calls) >= moves:
            raise KeyboardInterrupt
        return real(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage.Path, "replace", dying)
        trained(2)
    survivor = tac.load(tmp_path)._classifier.fingerprint
    new = trained(2)
    assert survivor == (old if moves < 14 else new) and old != new


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"bound": "window"}, "settings.bound"),
        ({"max_swaps": 1}, "max_swaps"),
        ({"synonyms": {"a": ["b"]}}, "table"),
        ({"data": ["another text"]}, "data.fingerprint"),
        ({"sample": 1}, "data.sample"),
        ({"model": "fragile"}, "model"),
    ],
)
def test_results_are_never_mixed(robust, fragile, tmp_path, change, named):
    arguments = {"model": robust, "data": ["a good film"], "out": tmp_path}
    tac.certify(**arguments)
    before = (tmp_path / "records.jsonl").read_bytes()
    with pytest.raises(tac.InputError, match=f"another .*{named}"):
        tac.certify(**arguments | ({"model": fragile} if "model" in change else change))
    assert (tmp_path / "records.jsonl").read_bytes() == before


def test_two_runs_cannot_share_a_folder(robust, forked_python, tmp_path):
    command = [forked_python, "-m", "textattack_certified"]
    with locked(tmp_path):
        for arguments in (["predict", robust, "--text", "a"], ["train", "demo"]):
            done = subprocess.run(
                [*command, *arguments, "--out", tmp_path], capture_output=True, text=True
            )
            assert done.returncode == 2 and "Another run is writing" in done.stderr


def test_parts_of_several_processes_resume_in_one(robust, tmp_path):
    expected = list(tac.certify(robust, "demo:test", out=tmp_path))
    lines = (tmp_path / "records.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "records.jsonl").write_bytes(b"")
    part_path(tmp_path, 0).write_bytes(b"".join(lines[0:100:2]) + b'{"ind')
    part_path(tmp_path, 1).write_bytes(b"".join(lines[1:30:2]))
    assert list(tac.certify(robust, "demo:test", out=tmp_path)) == expected
    assert (tmp_path / "records.jsonl").read_bytes() == b"".join(lines)
    assert not list(tmp_path.glob("*.part"))


def test_damaged_and_later_results_are_named(robust, tmp_path):
    summary = tac.certify(robust, "demo:test", out=tmp_path).summary
    (tmp_path / "records.jsonl").write_text("not a record\n")
    with pytest.raises(tac.InputError, match="line 1 is not a record"):
        tac.certify(robust, "demo:test", out=tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps(summary | {"format_version": 99}))
    with pytest.raises(tac.InputError, match="later version"):
        tac.Results(tmp_path)
