"""Sharing work between processes. Unlike Python's own, loky's do not run the caller's script."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from joblib.externals import loky

_MOST_PROCESSES = 8  # Each takes up to 700 MB.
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
        # The processes start with the first job, and inherit that Ctrl-C is for the caller alone.
        mask = getattr(signal, "pthread_sigmask", None)
        before = mask and mask(signal.SIG_BLOCK, [signal.SIGINT])
        pool.submit(int)
        if mask:
            mask(signal.SIG_SETMASK, before)
        running: deque[loky.Future] = deque()
        for task in tasks:
            running.append(pool.submit(_do, task))
            if len(running) > 2 * count:
                yield running.popleft().result()
        yield from (each.result() for each in running)
    finally:
        pool.shutdown(kill_workers=True)


def _start(make: Callable[[], Callable[[Any], Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no masks.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # It takes caches for leaks.
    _work = make()


def _do(task: Any) -> Any:
    return _work(task)
