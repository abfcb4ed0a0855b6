"""Sharing a kernel between threads."""

import gc
import os
import sys
import weakref

import numpy as np

from textattack_certified.kernels import compiling, threads

from ..toys import run

TWO_CALLERS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import numba
import textattack_certified as tac
from textattack_certified.kernels import threads

threads._WORTH_SHARING = 1
def certified(_):
    return list(tac.certify(sys.argv[1], "demo:test", threat="inner-typos", sample=100))

alone = certified(0)
with ThreadPoolExecutor(2) as pool:
    assert list(pool.map(certified, range(4))) == [alone] * 4
print(numba.threading_layer())
"""


@compiling.kernel
def fill(values, worker, count):
    values[worker] = 1


def test_two_threads_can_call_where_numba_has_only_its_workqueue(robust):
    counts = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    variables = os.environ | counts | {"NUMBA_THREADING_LAYER": "workqueue"}
    assert "workqueue" in run(sys.executable, "-c", TWO_CALLERS, robust, env=variables)


def test_a_kernels_arguments_are_freed_without_a_search_for_cycles(monkeypatch):
    monkeypatch.setattr(threads, "workers", lambda _: 2)
    threads.share(fill, 1, np.zeros(2))  # Compiling makes cycles of its own.
    values = np.zeros(2)
    kept = weakref.ref(values)
    gc.disable()
    try:
        threads.share(fill, 1, values)
        assert values.all()
        del values
        assert kept() is None
    finally:
        gc.enable()
