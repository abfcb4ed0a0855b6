"""What the benchmarks share: timing, and naming the machine."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "textattack_certified"]


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    features = [
        flag for flag in ("avx2", "avx512f", "avx512_bf16") if re.search(rf"\b{flag}\b", info)
    ]
    features = [*re.findall(r"cpu (family)\s*:( \d+)", info)[:1], *features]
    threads = os.environ.get("OMP_NUM_THREADS", os.cpu_count())
    details = ", ".join(map("".join, features))
    return f"{name[1] if name else platform.processor()} ({details}), threads: {threads}"


def seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    """The best of some runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def whole_command(*command: object) -> tuple[float, float]:
    """A program's seconds from start to exit, and its peak memory in MB."""
    # A child starts with its parent's peak as its own, so a small process does the starting.
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    took, peak = subprocess.check_output(
        [sys.executable, "-c", measure, *map(str, command)]
    ).split()
    return float(took), int(peak) / 1024


def show(**figures: Any) -> None:
    rounded = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps({"machine": machine(), **rounded}, indent=1), flush=True)
