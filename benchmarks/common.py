"""What the benchmarks share: timing, and naming the machine."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

COMMAND = [sys.executable, "-m", "textattack_certified"]


class Usage(NamedTuple):
    """What a program took from start to exit."""

    seconds: float
    peak_mb: float


def machine() -> str:
    """The CPU's name, family and vector instructions, and the number of threads."""
    cpuinfo = Path("/proc/cpuinfo")
    info = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "avx512f", "avx512_bf16") if flag in info.split()]
    if family := re.search(r"cpu family\s*: (\d+)", info):
        features.insert(0, f"family {family[1]}")
    threads = os.environ.get("OMP_NUM_THREADS", os.cpu_count())
    details = ", ".join(features)
    return f"{name[1] if name else platform.processor()} ({details}), threads: {threads}"


def seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    """The least wall-clock time of so many runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def whole_command(*command: object, cwd: Path | None = None) -> Usage:
    """Run a program, and measure it. The memory of processes that it starts is added to its own."""
    # A child starts with its parent's peak as its own, so a small process does the starting.
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    arguments = [sys.executable, "-c", measure, *map(str, command)]
    together = 0
    with psutil.Popen(arguments, cwd=cwd, stdout=subprocess.PIPE) as starter:
        while starter.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in starter.children(recursive=True)]
                together = max(together, sum(sizes))
            time.sleep(0.25)
        if starter.returncode:
            raise subprocess.CalledProcessError(starter.returncode, list(map(str, command)))
        took, peak = starter.stdout.read().split()
    return Usage(float(took), max(int(peak) / 1024, together / 2**20))


def show(**figures: Any) -> None:
    """Print the machine and the figures as JSON, with four significant digits."""
    shown: dict[str, Any] = {"machine": machine()}
    for name, value in figures.items():
        shown[name] = float(f"{value:.4g}") if isinstance(value, float) else value
    print(json.dumps(shown, indent=1), flush=True)
