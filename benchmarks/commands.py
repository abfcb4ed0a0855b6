"""Whole commands on IMDB, from start to exit, beside another checkout of the package.

    git worktree add ../release d9b0acc
    OMP_NUM_THREADS=2 python -m benchmarks.commands ../release runs/speed

The other checkout trains the models, which the folder keeps, and both are timed on those. A first,
smaller run of each command compiles its kernels. The two take turns, and the least time counts.
"""

import argparse
import shutil
from pathlib import Path

import textattack_certified as tac

from .common import COMMAND, show, whole_command

SENTENCE = "The acting was wonderfull, but the plot is dull and the ending makes no sense."
STOCK = ("deepwordbug", "pwws")
TRAIN = ("train", "imdb-eibc-ibp")


class Comparison:
    def __init__(self, baseline: Path, folder: Path) -> None:
        self.checkouts = {"ours": Path(__file__).parents[1], "theirs": baseline}
        self.folder = folder

    def model(self, threat: str) -> Path:
        model = self.folder / threat
        if not (model / "config.json").exists():
            chosen = ("--threat", threat) if threat in STOCK else ()
            whole_command(*COMMAND, *TRAIN, *chosen, "--out", model, cwd=self.checkouts["theirs"])
        return model

    def timed(self, command: list, smaller: list, repeats: int, writes: bool = True) -> dict:
        """What a command `writes` is left in the folders `ours` and `theirs`."""
        usages = {name: [] for name in self.checkouts}
        for options in [smaller, *[[]] * repeats]:
            for name, checkout in self.checkouts.items():
                out = ["--out", self.folder / name] if writes else []
                if writes:
                    shutil.rmtree(self.folder / name, ignore_errors=True)
                usage = whole_command(*COMMAND, *command, *options, *out, cwd=checkout)
                usages[name].append(usage)
        ours, theirs = (min(found[1:]) for found in usages.values())
        return {
            "seconds": ours.seconds,
            "baseline_seconds": theirs.seconds,
            "ratio": theirs.seconds / ours.seconds,
            "peak_mb": max(usage.peak_mb for usage in usages["ours"][1:]),
            "baseline_peak_mb": theirs.peak_mb,
        }

    def other_verdicts(self) -> int:
        ours, theirs = (tac.Results(self.folder / name) for name in self.checkouts)
        return sum(one.verdict != other.verdict for one, other in zip(ours, theirs, strict=True))

    def certify(self) -> None:
        for threat in STOCK:
            command = ["certify", self.model(threat), "--data", "imdb:test"]
            figures = self.timed(command, ["--sample", 3000], repeats=3)
            show(command=f"certify, {threat}", **figures, other_verdicts=self.other_verdicts())

    def text(self) -> None:
        for threat in STOCK:
            figures = self.timed(["certify", self.model(threat), "--text", SENTENCE], [], repeats=7)
            show(command=f"--text, {threat}", **figures, other_verdicts=self.other_verdicts())

    def train(self) -> None:
        smaller = ["--sample", 2000, "--set", "epochs=2", "--set", "eibc_steps=10"]
        figures = self.timed([*TRAIN, "--threat", "deepwordbug"], smaller, repeats=1)
        ours, theirs = (tac.certify(self.folder / name, "imdb:test") for name in self.checkouts)
        show(
            command="train, deepwordbug",
            **figures,
            certified_accuracy=ours.certified_accuracy,
            baseline_certified_accuracy=theirs.certified_accuracy,
        )

    def check(self) -> None:
        """A check that finds a fault fails, and so stops the benchmark."""
        results = self.folder / "results"
        certify = ("certify", self.model("jia2019"), "--data", "imdb:test", "--out", results)
        whole_command(*COMMAND, *certify, cwd=self.checkouts["theirs"])
        figures = self.timed(["check", results], ["--sample", 1000], repeats=1, writes=False)
        show(command="check, jia2019", **figures)


def main() -> None:
    parts = ("certify", "text", "train", "check")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the other checkout")
    parser.add_argument("folder", type=Path, help="for the models and the results")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    comparison = Comparison(arguments.baseline, arguments.folder.resolve())
    for part in [arguments.only] if arguments.only else parts:
        getattr(comparison, part)()


if __name__ == "__main__":
    main()
