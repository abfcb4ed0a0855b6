"""Press Ctrl-C during a command at seeded moments, and count what goes wrong.

    python -m benchmarks.interrupts 100 certify MODEL --data demo:train --threat inner-typos
    python -m benchmarks.interrupts 20 train demo --set checkpoint_seconds=0.2

Each interrupted run is resumed by the next, and a folder that gets finished is compared with that
of an unbroken run. The exit status is 1 if anything went wrong.
"""

import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .common import COMMAND, seconds, show

FAULTS = ("crashes", "tracebacks", "other_errors", "ignored", "different_results")
# A run that goes on for this long after Ctrl-C, and then ends well, has lost the signal.
PATIENCE = 3


def run(command: list[str], delay: float | None = None) -> str:
    """How the command ended, if it was interrupted after `delay` seconds."""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        with suppress(subprocess.TimeoutExpired):
            message = process.communicate(timeout=delay)[1]
            if process.returncode:
                sys.exit(message)
            return "finished"
        process.send_signal(signal.SIGINT)
        waited = seconds(process.communicate)
        message = process.communicate()[1]
    if process.returncode < 0 and process.returncode != -signal.SIGINT:
        outcome = "crashes"
    elif (
        message.startswith(("Traceback", "Fatal Python error: init")) and "in main\n" not in message
    ):
        return "starting"  # Python had not loaded the command line yet.
    elif "Traceback" in message:
        outcome = "tracebacks"
    elif process.returncode == 0:
        outcome = "ignored" if waited > PATIENCE else "finished"
    else:
        is_clean = "Interrupted" in message or process.returncode in (-signal.SIGINT, 130)
        outcome = "clean" if is_clean else "other_errors"
    if outcome in FAULTS:
        print(f"{outcome}, status {process.returncode}: {message[-1500:]}", file=sys.stderr)
    return outcome


def product(folder: Path) -> bytes:
    weights = folder / "model.safetensors"
    return (weights if weights.exists() else folder / "records.jsonl").read_bytes()


def is_finished(folder: Path) -> bool:
    has_model = (folder / "config.json").exists()
    unsaved = (folder / "checkpoint.safetensors").exists()
    return (has_model and not unsaved) or (folder / "summary.json").exists()


def main(times: int, arguments: list[str], folder: Path) -> Counter[str]:
    command = [*COMMAND, *arguments, "--out", str(folder)]
    run(command)  # This also compiles the kernels.
    expected = product(folder)
    shutil.rmtree(folder)
    whole = seconds(lambda: run(command))
    rng = random.Random(0)
    counts = Counter(dict.fromkeys(("interruptions", "clean", *FAULTS, "compared"), 0))
    shutil.rmtree(folder)
    while counts["interruptions"] < times or folder.exists():
        delay = rng.uniform(0, whole) if counts["interruptions"] < times else None
        if (outcome := run(command, delay)) not in ("starting", "finished"):
            counts.update(["interruptions", outcome])
        if is_finished(folder):
            counts["compared"] += 1
            counts["different_results"] += product(folder) != expected
            shutil.rmtree(folder)
    return counts


if __name__ == "__main__":
    # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        found = main(int(sys.argv[1]), sys.argv[2:], Path(scratch) / "out")
    show(**found)
    sys.exit(any(found[fault] for fault in FAULTS))
