"""Running a kernel on several threads.

A kernel that can be shared ends with the arguments `worker` and `count`, releases the GIL, and does
that worker's part of the job. No two parts add to the same number, so results do not depend on
`count`.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import prange, types
from numba.extending import intrinsic

from .compiling import jit

# Below this many multiplications, waking a second thread costs more than it saves.
_WORTH_SHARING = 4_000_000
_Part = ctypes.CFUNCTYPE(None, ctypes.c_int64)
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_forked = False
# The threads that are working ahead for `one_ahead`.
_ahead: set[int] = set()
# numba's `workqueue` layer, which is all that a Mac has, aborts if two threads call it at once.
_fanning_out = threading.Lock()


def _use_one_thread() -> None:
    """Keep a forked process off OpenMP's threads, which it has not inherited.

    torch would wait for them for ever, and numba would abort. The workers of torch's `DataLoader`
    keep to one thread for the same reason.
    """
    global _forked
    _forked = True
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    elif _available.cache_info().currsize:
        # If this process goes on to import torch, torch would join numba's OpenMP runtime.
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_one_thread)


@cache
def _available() -> int:
    """Start numba's threads, and count them."""
    # numba and torch may share one OpenMP runtime, whose thread count numba resets as it starts.
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else None
    count = numba.get_num_threads()
    if torch:
        torch.set_num_threads(before)
    return count


def workers(multiplications: int) -> int:
    """Threads for one kernel call. A thread that works ahead gets all but its caller's."""
    if _forked or multiplications < _WORTH_SHARING:
        return 1
    if not _ahead:
        return _allowed()
    return max(1, _allowed() - 1) if threading.get_ident() in _ahead else 1


def _allowed() -> int:
    """torch's number of threads if it is loaded, else OMP_NUM_THREADS or all."""
    available = _available()
    if torch := sys.modules.get("torch"):
        return min(available, torch.get_num_threads())
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit() and int(asked) > 0:
        return min(available, int(asked))
    return available


def share(kernel: Callable[..., None], multiplications: int, *arguments: Any) -> None:
    """Run `kernel(*arguments, worker, count)` for each worker. `multiplications` is its cost.

    The parts run on numba's threads, which are torch's too where both use OpenMP. Threads of our
    own would have to compete with torch's, which spin between its operations.
    """
    count = workers(multiplications)
    if count == 1:
        kernel(*arguments, 0, 1)
        return
    failures = []  # ctypes swallows a callback's exceptions.

    def part(worker: int) -> None:
        try:
            kernel(*arguments, worker, count)
        except BaseException as error:
            failures.append(error)

    callback = _Part(part)
    # `ctypes.cast` would make a cycle, which keeps the arguments until Python next looks for those.
    address = ctypes.c_void_p.from_buffer(callback).value
    with _fanning_out:
        _fan_out(address, count)
    if failures:
        raise failures[0]


def one_ahead(work: Callable[[_Task], _Result], tasks: Iterable[_Task]) -> Iterator[_Result]:
    """`map(work, tasks)`, with the work on another thread if one is allowed.

    It runs while the caller's thread uses the last result, and then makes the next task.
    """
    if workers(_WORTH_SHARING) == 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(1) as helper:
        thread = helper.submit(threading.get_ident).result()

        def work_ahead(task: _Task) -> _Result:
            try:
                return work(task)
            finally:
                _ahead.discard(thread)

        def finish(future: Future[_Result]) -> _Result:
            _ahead.discard(thread)  # The caller only waits now, and needs no thread.
            return future.result()

        running: Future[_Result] | None = None
        for task in tasks:
            results = [finish(running)] if running else []
            _ahead.add(thread)
            running = helper.submit(work_ahead, task)
            yield from results
        if running:
            yield finish(running)


@intrinsic
def _call(typing: Any, address: Any, worker: Any) -> Any:
    """Call the C function at `address` with the argument `worker`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [arguments[1]])

    return types.none(types.uint64, types.int64), build


@jit(nogil=True, parallel=True)
def _fan_out(address: int, count: int) -> None:
    for worker in prange(count):
        _call(address, worker)


@jit
def part_of(size: int, worker: int, count: int) -> tuple[int, int]:
    """The start and the stop of one worker's part of `range(size)`."""
    return size * worker // count, size * (worker + 1) // count
