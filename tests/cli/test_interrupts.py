"""Ctrl-C in compiled code is an ordinary `KeyboardInterrupt`, wherever it lands."""

import itertools
import signal
import sys
import threading
from typing import NamedTuple

import numpy as np
import pytest

from textattack_certified import cli
from textattack_certified.kernels import compiling, threads


class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray


@compiling.jit
def paired(values):
    return Pair(values + 1, values + 2)


@compiling.kernel
def fill(values, worker, count):
    values[worker] = 1


@pytest.fixture(autouse=True)
def _heed_interrupts():
    """A test run in the background inherits an ignored Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def is_interrupted(action, at_call):
    """Press Ctrl-C as the `at_call`-th Python function starts. False if there are not so many."""
    calls = itertools.count()

    def press(frame, event, _):
        if event == "call" and next(calls) == at_call:
            signal.raise_signal(signal.SIGINT)

    sys.setprofile(press)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert next(calls) <= at_call, "the interruption was lost"
    return False


def test_an_interrupt_while_a_named_tuple_is_returned_is_no_crash():
    """Under numba's own dispatcher, this is a segmentation fault."""
    values = np.zeros(2)
    paired(values)
    calls = next(n for n in itertools.count() if not is_interrupted(lambda: paired(values), n))
    assert calls > 4 and paired(values).second.tolist() == [2, 2]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_interrupt_lets_a_compile_finish():
    compiled = compiling.jit(lambda value: value + 1)
    assert is_interrupted(lambda: compiled(1), 100)
    assert len(compiled.signatures) == 1 and compiled(1) == 2


@pytest.mark.filterwarnings("error")
def test_an_interrupt_in_a_shared_kernel_is_neither_lost_nor_printed(monkeypatch):
    monkeypatch.setattr(threads, "workers", lambda _: 2)
    values = np.zeros(2)

    def shared():
        threads.share(fill, 1, values)

    shared()
    assert next(n for n in itertools.count() if not is_interrupted(shared, n)) > 4


def test_the_command_line_repeats_an_interrupt_that_a_finalizer_dropped(monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    repeated = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: repeated.set())
    monkeypatch.setattr(sys, "unraisablehook", cli._repeat_lost_interrupt)
    Interrupted()
    assert any(repeated.wait(0.01) for _ in range(6000))
