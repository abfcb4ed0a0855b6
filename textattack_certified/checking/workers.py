"""Sharing work between processes. Unlike Python's own, loky's do not run the caller's script."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from threading import Semaphore
from typing import Any

from joblib.externals import loky

_MOST_PROCESSES = 8  # Each takes up to 800 MB.
_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_work: Callable[[Any], Any]


def in_processes(make: Callable[[], Callable[[Any], Any]], tasks: Iterable[Any]) -> Iterator[Any]:
    """`map(make(), tasks)`, with one process for each core, or OMP_NUM_THREADS of them."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    count = min(loky.cpu_count(), int(asked) if asked.isdigit() else sys.maxsize, _MOST_PROCESSES)
    if count < 2:
        yield from map(make(), tasks)
        return
    variables = dict.fromkeys(_BLAS_THREADS, "1")
    if nltk := sys.modules.get("nltk"):
        variables["NLTK_DATA"] = os.pathsep.join(map(str, nltk.data.path))
    pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=(make,), env=variables)
    try:
        with _ignoring_interrupts():
            pool.submit(int)  # The processes start now, and leave Ctrl-C to this one.
        # Few tasks wait in memory, but the others' results may pile up behind a slow one.
        room = Semaphore(2 * count)
        futures: deque[loky.Future] = deque()
        for task in tasks:
            room.acquire()
            futures.append(pool.submit(_do, task))
            futures[-1].add_done_callback(lambda _: room.release())
            while futures and futures[0].done():
                yield futures.popleft().result()
        yield from (each.result() for each in futures)
    finally:
        pool.shutdown(kill_workers=True)


def _ignoring_interrupts() -> ExitStack:
    undo = ExitStack()
    with suppress(ValueError):  # Only the main thread may do this.
        undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
    return undo


def _start(make: Callable[[], Callable[[Any], Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Windows that is not inherited.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # It takes caches for leaks.
    _work = make()


def _do(task: Any) -> Any:
    return _work(task)
