"""Exact `certify`, from start to exit, beside another checkout of the package.

    git worktree add ../release 3fb7e79
    python -m benchmarks.certify_speed MODEL ../release

MODEL must be one that both can read. A first, smaller run of each compiles its kernels.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import textattack_certified as tac

from .common import show


def timed(checkout: Path, model: Path, data: str, out: Path) -> float:
    command = [sys.executable, "-m", "textattack_certified", "certify", str(model), "--data", data]
    subprocess.run([*command, "--sample", "2000"], cwd=checkout, check=True, capture_output=True)
    began = time.monotonic()
    subprocess.run([*command, "--out", str(out)], cwd=checkout, check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("baseline", type=Path, help="the other checkout")
    parser.add_argument("--data", default="imdb:test", help="a benchmark, or an absolute path")
    arguments = parser.parse_args()
    model = arguments.model.resolve()
    with TemporaryDirectory() as folder:
        ours = timed(Path(__file__).parents[1], model, arguments.data, Path(folder, "ours"))
        theirs = timed(arguments.baseline, model, arguments.data, Path(folder, "theirs"))
        results = tac.Results(Path(folder, "ours"))
        pairs = zip(results, tac.Results(Path(folder, "theirs")), strict=True)
        show(
            seconds=ours,
            baseline_seconds=theirs,
            speedup=theirs / ours,
            verdicts=results.summary["verdicts"],
            other_verdicts=sum(first.verdict != second.verdict for first, second in pairs),
        )


if __name__ == "__main__":
    main()
