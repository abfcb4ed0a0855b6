"""A check in several processes finds what a check in one finds."""

import json
import os
import shutil
import sys
import time

import pytest

import textattack_certified as tac
from textattack_certified.api.check import examine
from textattack_certified.checking import folder, workers

from ..toys import run


@pytest.fixture
def two_processes(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)


def test_other_processes_do_the_work_and_keep_its_order(two_processes):
    found = list(workers.in_processes(lambda: lambda task: (task, os.getpid()), range(20)))
    assert [task for task, _ in found] == list(range(20))
    assert os.getpid() not in {process for _, process in found}


def test_a_slow_task_holds_up_no_other(two_processes, tmp_path):
    def work(task):
        (tmp_path / str(task)).touch()
        return task or any(time.sleep(0.01) or (tmp_path / "19").exists() for _ in range(6000))

    assert list(workers.in_processes(lambda: work, range(20))) == [True, *range(1, 20)]


@pytest.mark.parametrize("sample", [None, 100])
def test_each_forgery_is_found_as_one_process_finds_it(
    sample, robust, two_processes, tmp_path, monkeypatch
):
    tac.certify(robust, "demo:test", threat="inner-typos", out=tmp_path)
    path = tmp_path / "records.jsonl"
    records = list(map(json.loads, path.read_text().splitlines()))
    forged = {"verdict": "certified", "counterexample": None, "proof": "window"}
    lines = [x | forged if x["verdict"] == "falsified" and x["index"] % 3 else x for x in records]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    alone = examine(tmp_path, None, sample, 0, False)
    monkeypatch.setattr(folder, "_WORTH_PROCESSES", 10)
    monkeypatch.setattr(folder, "_RECORDS_AT_ONCE", 7)
    assert examine(tmp_path, None, sample, 0, False) == alone
    assert len(alone.failures) > 20 and alone.confirmed.total() > 20


def test_a_script_that_checks_is_run_once(robust, tmp_path):
    shutil.copytree(robust, tmp_path / "model")
    tac.certify(tmp_path / "model", ["a good film"] * 1000, out=tmp_path / "results")
    script = "import textattack_certified as tac; print('start', tac.check('results').examples)"
    (tmp_path / "script.py").write_text(script)
    variables = os.environ | {"OMP_NUM_THREADS": "2"}
    assert run(sys.executable, "script.py", cwd=tmp_path, env=variables) == "start 1000\n"
