"""The kernels against dense torch, on IMDB with the paper's architecture and recipe.

The baseline is timed on a few batches, from the shortest reviews to the longest, and its time is
scaled to all tokens. Our epoch and our bounds run on every review.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import textattack_certified as tac
from textattack_certified.data.dataset import Dataset
from textattack_certified.kernels.batch import pack
from textattack_certified.models.loading import load_model
from textattack_certified.models.saving import save_model
from textattack_certified.runs.options import Options
from textattack_certified.stock.named import load_threat
from textattack_certified.textcnn.certifier import Certifier
from textattack_certified.textcnn.lexicon import Lexicon
from textattack_certified.textcnn.model import TextCNN
from textattack_certified.training import pipeline
from textattack_certified.training.recipe import load_recipe
from textattack_certified.training.stages import Step

from .common import COMMAND, seconds, show, whole_command
from .dense import DenseTextCNN, padded_options

DENSE_BATCH = 32
OUR_BATCH = 2600
WARM_UP_STEPS = 3


class DenseBatch(NamedTuple):
    """The arguments of `DenseTextCNN.loss`."""

    rows: Tensor
    mask: Tensor
    labels: Tensor


def dense_batches(model: TextCNN, texts: list[str], count: int) -> tuple[list[DenseBatch], float]:
    """Padded batches of texts of like length, and the factor from their tokens to all tokens."""
    ordered = sorted(map(model.tokens, texts), key=len)
    lexicon = Lexicon(model.vocabulary, model.threat, model.punctuation)
    labels = torch.arange(DENSE_BATCH) % 2
    batches = []
    for quantile in (np.arange(count) + 0.5) / count:
        first = int(quantile * (len(ordered) - DENSE_BATCH))
        batch = lexicon.batch(ordered[first : first + DENSE_BATCH])
        lengths = np.diff(batch.offsets)
        mask = np.arange(lengths.max()) < lengths[:, None]
        options = batch.rows[padded_options(batch)]
        rows = np.zeros((*mask.shape, options.shape[1]), np.int64)
        rows[mask] = options[batch.tokens]
        batches.append(DenseBatch(torch.from_numpy(rows), torch.from_numpy(mask), labels))
    batched_tokens = sum(int(batch.mask.sum()) for batch in batches)
    return batches, sum(map(len, ordered)) / batched_tokens


def our_epoch(steps: int) -> tuple[float, TextCNN, list[str]]:
    """An epoch's seconds, scaled from so many steps; the model after them; and its texts."""
    recipe = load_recipe("paper/imdb-eibc-ibp", {"held_out": 0})
    data = pipeline.prepare(recipe, [Dataset("imdb:train")], lambda _: load_threat("jia2019"), None)
    trainer = pipeline.make_trainer(recipe, data)
    (stage,) = trainer.stages()
    # This is the recipe's first epoch. Started at a larger epsilon, most units would die at once,
    # and the kernels, which skip zeros, would look faster than they are.
    total = stage.epochs * stage.steps_per_epoch
    epoch = [
        Step(0, index, index / total, np.random.default_rng(index))
        for index in range(stage.steps_per_epoch)
    ]
    for step in epoch[:WARM_UP_STEPS]:
        stage.step(step)
    timed = epoch[WARM_UP_STEPS : WARM_UP_STEPS + steps]
    took = seconds(lambda: [stage.step(step) for step in timed])
    return took * len(epoch) / len(timed), trainer.finish(), data.train.texts


def dense_epoch(model: TextCNN, texts: list[str], count: int) -> float:
    """The baseline's seconds for an epoch, scaled from `count` batches."""
    dense = DenseTextCNN(torch.from_numpy(model.weights.embedding))
    adam = torch.optim.Adam(dense.parameters(), 1e-3, weight_decay=1e-4, fused=True)

    def step(batch: DenseBatch) -> None:
        adam.zero_grad()
        dense.loss(*batch).backward()
        adam.step()

    batches, scale = dense_batches(model, texts, count)
    step(batches[0])
    return scale * seconds(lambda: [step(batch) for batch in batches])


def our_bounds(model: TextCNN, texts: list[str], bound: str) -> float:
    """Seconds from words' numbers to margins, as the baseline is timed. Ours are in float64."""
    lexicon = Lexicon(model.vocabulary, model.threat, model.punctuation)
    encoded = [lexicon.encode(model.tokens(text)) for text in texts]

    def compute(first: int) -> None:
        batch = pack(encoded[first : first + OUR_BATCH], lexicon.slots(), model.vocabulary.size)
        model.evaluator.margins(batch, np.zeros(batch.texts, int), bound)

    compute(0)
    return seconds(lambda: [compute(first) for first in range(0, len(encoded), OUR_BATCH)])


@torch.no_grad()
def dense_bounds(model: TextCNN, texts: list[str], count: int) -> float:
    """The baseline's seconds for the `ibp` bounds, in float32, scaled from `count` batches."""
    dense = DenseTextCNN(torch.from_numpy(model.weights.embedding)).eval()

    def compute(batch: DenseBatch) -> None:
        dense.worst(dense.projected(batch.rows), batch.mask, batch.labels)

    batches, scale = dense_batches(model, texts, count)
    return scale * seconds(lambda: [compute(batch) for batch in batches])


@torch.no_grad()
def window_over_forward(model: TextCNN, text: str) -> float:
    """The time of one text's `window` bound, over that of the baseline's plain forward pass."""
    dense = DenseTextCNN(torch.from_numpy(model.weights.embedding)).eval()
    rows = torch.from_numpy(model.vocabulary.encode(model.tokens(text)))[None, :, None]
    mask = torch.ones(rows.shape[:2], dtype=torch.bool)
    forward = seconds(lambda: dense.clean(dense.projected(rows), mask), 20)
    certifier = Certifier(model, model.threat, Options(bound="window"))
    classes = np.zeros(1, int)
    return seconds(lambda: certifier.margins([text], classes, "window"), 20) / forward


def best_of_three(*command: object) -> float:
    return min(whole_command(*command).seconds for _ in range(3))


def show_certifying(model: TextCNN, baseline_batches: int) -> None:
    test = [example.text for example in Dataset("imdb:test")]
    ibp = our_bounds(model, test, "ibp")
    window = our_bounds(model, test, "window")
    baseline = dense_bounds(model, test, baseline_batches)
    median_review = sorted(test, key=len)[len(test) // 2]

    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder), {})
        tac.certify(folder, test[:300], bound="window")  # Fill the kernels' cache.
        certify = (*COMMAND, "certify", folder)
        whole = whole_command(*certify, "--data", "imdb:test", "--bound", "window")
        one_text = best_of_three(*certify, "--text", "a fine film")

    # The `window` bound looks up a least and a greatest float64 for each term of each token.
    tokens = sum(len(model.tokens(review)) for review in test)
    looked_up_bytes = tokens * model.weights.shape.terms * 2 * 8
    large = np.ones(50_000_000, np.float32)
    square = np.ones((2000, 2000), np.float32)
    show(
        dense_bounds_s=baseline,
        ibp_s=ibp,
        window_s=window,
        ibp_ratio=baseline / ibp,
        window_ratio=baseline / window,
        whole_command_s=whole.seconds,
        whole_command_ratio=baseline / whole.seconds,
        whole_command_peak_mb=whole.peak_mb,
        one_window_over_forward=window_over_forward(model, median_review),
        certify_text_s=one_text,
        import_torch_s=best_of_three(sys.executable, "-c", "import torch"),
        help_s=best_of_three(*COMMAND, "--help"),
        window_lookups_gb_per_s=looked_up_bytes / window / 1e9,
        memory_read_gb_per_s_one_thread=large.nbytes / seconds(large.max, 3) / 1e9,
        blas_gflop_per_s=2 * len(square) ** 3 / seconds(lambda: square @ square, 3) / 1e9,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=782, help="how many of our epoch's to time")
    parser.add_argument("--epoch-only", action="store_true")
    parser.add_argument("--batches", type=int, default=8, help="how many to time the baseline on")
    parser.add_argument("--model", type=Path, help="whose bounds to time; default: the epoch's")
    arguments = parser.parse_args()

    ours, model, texts = our_epoch(arguments.steps)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    baseline = dense_epoch(model, texts, arguments.batches)
    show(dense_epoch_s=baseline, epoch_s=ours, epoch_ratio=baseline / ours, peak_mb=peak_mb)
    if not arguments.epoch_only:
        show_certifying(
            load_model(arguments.model) if arguments.model else model, arguments.batches
        )


if __name__ == "__main__":
    main()
