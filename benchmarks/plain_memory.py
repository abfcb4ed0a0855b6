"""The memory of the plain torch path, which is the one that GPUs run, on IMDB's longest reviews.

It is measured on the CPU, under Linux: the process's peak, less what it held before the work.
"""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from textattack_certified.data.dataset import Dataset
from textattack_certified.data.item import Item
from textattack_certified.runs.options import Options
from textattack_certified.stock.named import load_threat
from textattack_certified.synonyms.sources import load_table
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.kernels.network import TorchNetwork
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.threats.model import ThreatModel
from textattack_certified.training.eibc import stage
from textattack_certified.training.pipeline import make_trainer, prepare
from textattack_certified.training.recipe import load_recipe
from textattack_certified.training.stages import Step

from .common import show


def longest(split: str, count: int) -> list[tuple[str, int]]:
    rows = [(example.text, int(str(example.label))) for example in Dataset(f"imdb:{split}")]
    return sorted(rows, key=lambda row: len(row[0]))[-count:]


def status_mb(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def extra_mb(work: Callable[[], object]) -> float:
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before = status_mb("VmRSS")
    work()
    return status_mb("VmHWM") - before


def eibc_mb(name: str, count: int) -> dict[str, float]:
    """A step of EIBC under `pwws`: on sampled words, and on the longest reviews as in the paper."""
    found = {}
    for schedule, rows in (("words", "imdb:train"), ("texts", longest("train", count))):
        settings = {"batch_size": count, "held_out": 0.0, "eibc_schedule": schedule}
        recipe = load_recipe(name, settings | {"threat": "pwws"})
        data = prepare(recipe, [Dataset(rows)], lambda _: load_threat("pwws"), None)
        with (
            patch.object(stage, "eibc_gradient", partial(stage.eibc_gradient, kernels=False)),
            patch.object(stage, "SparseAdam", partial(stage.SparseAdam, kernels=False)),
        ):
            eibc = make_trainer(recipe, data).stages()[0]
            step = partial(eibc.step, Step(0, 0, 0.5, np.random.default_rng(0)))
            found[f"eibc_step_on_{schedule}_mb"] = extra_mb(step)
            found[f"eibc_log_on_{schedule}_mb"] = extra_mb(eibc.measure)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="imdb-eibc-ibp")
    parser.add_argument("--texts", type=int, default=128, help="all in one batch")
    arguments = parser.parse_args()
    count = arguments.texts
    recipe = load_recipe(arguments.recipe, {"batch_size": count, "held_out": 0.0})
    threat = ThreatModel.of(load_table(recipe.synonyms))
    data = prepare(recipe, [Dataset(longest("train", count))], lambda _: threat, None)

    with patch.object(TorchNetwork, "uses_kernels", False):
        trainer = make_trainer(recipe, data)
        step = trainer.stages()[-1].step
        training = extra_mb(lambda: step(Step(0, 0, 0.5, np.random.default_rng(0))))

    model = trainer.finish()
    assert isinstance(model, TextCNN)
    certifier = Certifier(model, threat, Options(bound="window", device="cpu:0"))
    items = [Item(row, *pair) for row, pair in enumerate(longest("test", count))]
    certifying = extra_mb(lambda: list(certifier.decide(items)))
    show(training_mb=training, certifying_mb=certifying, **eibc_mb(arguments.recipe, count))


if __name__ == "__main__":
    main()
