"""The loop that runs a trainer's stages, logs each epoch and keeps a checkpoint."""

import json
import math
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..models.storage import CHECKPOINT
from ..support.console import duration, note, note_progress, progress
from ..support.errors import InputError
from ..support.files import check_version, damaged, differences, fingerprint
from ..support.files.writing import not_ours, write_atomically
from ..support.parallel.processes import processes
from .randomness import Randomness
from .recipe import PATH_KEYS
from .stages import Stage, Step, Trainer

# Format 1 holds the recipe's paths, and a row of the embedding for each of the data's rare words.
FORMAT_VERSION = 2
# How the names of the tensors end that have an entry for each row of the embedding.
_BY_ROW = (".embedding", ".mean", ".square", ".seen")
_HEADER_START = rb'{"__metadata__":{"training":"{\"format_version'
_SECONDS_BEFORE_ESTIMATE = 15


@dataclass
class Position:
    """How far training has come: steps over all stages, and the running epoch's sums."""

    steps: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)


class Checkpoint:
    """One safetensors file. `identity` holds all that a run must share with it to resume."""

    def __init__(self, folder: Path, identity: dict[str, Any], seconds: float) -> None:
        self.path = folder / CHECKPOINT
        self._identity = _without_paths(json.loads(json.dumps(identity)))  # As it is read back.
        self._seconds = seconds
        self._saved_at = time.monotonic()

    def _header(self) -> dict[str, Any]:
        try:
            with safe_open(self.path, "pt") as file:
                header = json.loads(file.metadata()["training"])
        except (SafetensorError, ValueError, KeyError, TypeError):
            raise damaged(self.path, "it cannot be read; --overwrite starts again") from None
        check_version(header, self.path, "checkpoint", FORMAT_VERSION)
        return header

    def check_is_ours(self) -> None:
        """Other programs use this name too. Ours starts with its header, even if it is damaged."""
        if self.path.is_file():
            with self.path.open("rb") as file:
                if _HEADER_START in file.read(8 + len(_HEADER_START)):
                    return
        if os.path.lexists(self.path):
            raise not_ours(self.path)

    def has_rare_words(self) -> bool:
        return self.path.exists() and self._header()["format_version"] == 1

    def position(self) -> Position:
        """Where to go on from. Refuses a checkpoint of another run."""
        if not self.path.exists():
            return Position()
        header = self._header()
        identity = header["identity"]
        if header["format_version"] == 1:
            identity = _without_paths(identity)
        if changed := differences(identity, self._identity):
            raise InputError(
                f"{self.path.parent} holds an unfinished run with another {', '.join(changed)}. "
                "Repeat that run's command, choose another --out, or pass --overwrite."
            )
        return Position(**header["position"])

    def restore(self, trainer: Trainer, stored_words: Sequence[str] | None) -> Position:
        """Copy any stored tensors into the trainer's, and return where to go on from.

        `stored_words` are those that the checkpoint has rows for, if they are not the trainer's.
        """
        position = self.position()
        if position.steps:
            with safe_open(self.path, "pt") as file, torch.no_grad():
                stored = set(file.keys())
                for name, tensor in trainer.state().items():
                    found = file.get_tensor(name) if name in stored else None
                    if found is not None and stored_words and name.endswith(_BY_ROW):
                        found = _rows_by_word(found, stored_words, tensor, trainer.words())
                    if found is None or found.shape != tensor.shape:
                        raise InputError(
                            f"{self.path} does not fit the vectors or the encoder, which must have "
                            "changed. Choose another --out, or delete the checkpoint."
                        )
                    tensor.copy_(found)
            note(f"Resuming from step {position.steps:,}.")
        return position

    def save_if_due(self, trainer: Trainer, position: Position) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            self.save(trainer, position)

    def save(self, trainer: Trainer, position: Position) -> None:
        if processes().rank == 0:
            header = {
                "format_version": FORMAT_VERSION,
                "identity": self._identity,
                "position": asdict(position),
            }
            tensors = {
                name: tensor.detach().cpu().contiguous() for name, tensor in trainer.state().items()
            }
            write_atomically(self.path, save(tensors, {"training": json.dumps(header)}))
        self._saved_at = time.monotonic()


def _without_paths(identity: dict[str, Any]) -> dict[str, Any]:
    recipe = identity["recipe"]
    digests = {key: fingerprint(recipe[key]) for key in PATH_KEYS if key in recipe}
    return identity | {"recipe": recipe | digests}


def _rows_by_word(
    stored: Tensor, stored_words: Sequence[str], fresh: Tensor, words: Sequence[str]
) -> Tensor | None:
    """`fresh`, with the stored row of each word that has one. None if the two do not fit."""
    first = len(fresh) - len(words)
    if stored.shape != (first + len(stored_words), *fresh.shape[1:]):
        return None
    row_of = {word: row for row, word in enumerate(stored_words, first)}
    rows = [row_of.get(word, len(stored) + row) for row, word in enumerate(words, first)]
    return torch.cat([stored, fresh.cpu()])[[*range(first), *rows]]


def run(
    trainer: Trainer,
    checkpoint: Checkpoint,
    randomness: Randomness,
    stored_words: Sequence[str] | None = None,
) -> list[dict[str, Any]]:
    """Train to the end, and return each epoch's figures."""
    position = checkpoint.restore(trainer, stored_words)
    first = 0
    processes().wait()
    for stage in trainer.stages():
        _run_stage(stage, first, position, randomness, trainer, checkpoint)
        first += stage.epochs * stage.steps_per_epoch
    return position.history


def _run_stage(
    stage: Stage,
    first: int,
    position: Position,
    randomness: Randomness,
    trainer: Trainer,
    checkpoint: Checkpoint,
) -> None:
    """Run what is left of a stage. `first` is the number of steps in the stages before it."""
    total = stage.epochs * stage.steps_per_epoch
    start = position.steps - first
    warm_at = None
    estimated = False
    with progress(stage.name, total, min(start, total)) as advance:
        for number in range(start, total):
            began = time.monotonic()
            rng = randomness.start_step(position.steps)
            epoch, index = divmod(number, stage.steps_per_epoch)
            loss = stage.step(Step(epoch, index, number / total, rng))
            if not math.isfinite(loss):
                raise diverged(f"at step {position.steps + 1}: the loss is {loss}")
            position.steps += 1
            position.loss += loss
            if index + 1 == stage.steps_per_epoch:
                _log_epoch(stage, epoch, position, began)
            else:
                position.seconds += time.monotonic() - began
            checkpoint.save_if_due(trainer, position)
            advance(1)

            warm_at = warm_at or time.monotonic()  # The first step compiles kernels.
            if not estimated and (spent := time.monotonic() - warm_at) > _SECONDS_BEFORE_ESTIMATE:
                estimated = True
                left = spent / (number - start) * (total - number - 1)
                note_progress(
                    f"At this pace the {stage.name} stage needs about {duration(left)} more."
                )


def diverged(how: str) -> InputError:
    return InputError(
        f"Training diverged {how}. No model was saved or replaced. Lower the recipe's "
        "learning_rate, or another of its rates, and pass --overwrite."
    )


def _log_epoch(stage: Stage, epoch: int, position: Position, began: float) -> None:
    figures = {"loss": position.loss / stage.steps_per_epoch} | stage.measure()
    seconds = position.seconds + time.monotonic() - began
    position.history.append(
        {"stage": stage.name, "epoch": epoch + 1, **figures, "seconds": seconds}
    )
    position.loss = 0.0
    position.seconds = 0.0
    shown = ", ".join(_describe(name, value) for name, value in figures.items())
    note_progress(f"{stage.name} epoch {epoch + 1}/{stage.epochs}: {shown} ({duration(seconds)})")


def _describe(name: str, value: float) -> str:
    words = name.replace("_", " ")
    if name.endswith(("accuracy", "recall", "alarms")):
        return f"held-out {words} {value:.1%}"
    return f"{words} {value:.3f}"
