"""From a recipe and its data to a model folder."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import Dataset, Example
from ..data.selection import check_same_class_numbers
from ..labels import Labels
from ..models.base import Classifier
from ..models.devices import usable_device
from ..models.methods import methods, part
from ..models.saving import check_replaceable, finish_saving, save_model
from ..models.storage import CONFIG, read_config
from ..models.versions import versions
from ..runs.advice import note_coverage
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, excerpt
from ..support.files import fingerprint
from ..support.files.writing import locked
from ..support.parallel.processes import processes
from ..support.sampling import Sampler
from ..synonyms.transformations import WordSource, spellings
from ..threats.model import ThreatModel
from . import loop
from .additions import Additions
from .balance import note_skew
from .baseline import baseline, describe_baseline
from .card import write_card
from .distillation.unlabelled import unlabelled_rows, unlabelled_texts
from .privacy import LEAST_ROWS, private_words, with_short_paths, without_words
from .randomness import Randomness
from .recipe import PATH_KEYS, Recipe
from .stages import LabelledTexts, Trainer, TrainingData

# Makes the threat model. A transformation needs the words of the training texts for that.
ThreatMaker = Callable[[WordSource], ThreatModel]


def train(
    recipe: Recipe,
    datasets: Sequence[Dataset],
    threat: ThreatMaker,
    out: Path,
    sample: int | None,
    overwrite: bool,
    device: str | None = None,
    encoding: str | None = None,
    additions: Additions | None = None,
) -> None:
    """Train, or go on from a checkpoint in `out`, and save the model there.

    `encoding` is for the files that a teacher labels.
    """
    began = time.monotonic()
    group = processes()
    chosen_device = usable_device(device)
    data = prepare(recipe, datasets, threat, sample)
    data = replace(data, device=chosen_device, additions=additions or Additions())
    added = data.additions.identity()
    names = [dataset.name for dataset in datasets]
    described = {
        "names": with_short_paths(names),
        "rows": len(data.train.texts),
        "class_rows": np.bincount(data.train.classes).tolist(),
        "held_out": len(data.held_out.texts),
        "fingerprint": fingerprint([data.train.texts, data.train.classes.tolist()]),
        "least_rows_of_a_word": LEAST_ROWS,
    }
    texts_of_any_seed = [] if sample else [*data.train.texts, *data.held_out.texts]
    identity = {
        "recipe": recipe.identity(),
        "data": described["fingerprint"],
        "table": data.threat.changes_fingerprint,
        **added,
    }
    student = recipe.as_student()
    more_texts = unlabelled_texts(student, data, encoding) if student else []
    if more_texts:
        identity["unlabelled"] = fingerprint(more_texts)
    elif student:
        note("Not using the teacher: each of its texts has the words of a labelled row.")
    checkpoint = loop.Checkpoint(out, identity, recipe.checkpoint_seconds)

    with ExitStack() as stack:

        def claim() -> bool:
            stack.enter_context(locked(out))
            return _needs_training(recipe, out, checkpoint, fingerprint(identity), overwrite)

        if not group.on_first(claim):
            return
        linear = group.on_first(lambda: baseline(data, recipe.balance_classes))
        randomness = stack.enter_context(Randomness(recipe.seed, chosen_device))
        taught = data
        if student and more_texts:
            from .distillation.teachers import ask_teacher, with_taught_texts

            answers, described["teacher"] = group.on_first(
                lambda: ask_teacher(str(student.teacher), more_texts, data)
            )
            taught = with_taught_texts(data, more_texts, answers)
        stored_words = make_trainer(recipe, taught).words() if checkpoint.has_rare_words() else None
        private = _private_words(recipe, data, encoding)
        taught = replace(taught, threat=without_words(data.threat, private), private=private)
        randomness.seed_torch(recipe.seed)
        trainer = make_trainer(recipe, taught)
        history = loop.run(trainer, checkpoint, randomness, stored_words)

        def save() -> None:
            model = trainer.finish()
            _check_finite(model)
            training = {
                "run": fingerprint(identity),
                **_described_recipe(recipe, names, texts_of_any_seed),
                **({"additions": added} if added else {}),
                "data": described,
                "history": history,
                "baseline": linear,
                "seconds": time.monotonic() - began,
                "versions": versions(),
            }
            save_model(model, out, training)
            write_card(out, recipe)
            checkpoint.path.unlink(missing_ok=True)
            if linear:
                note(describe_baseline(linear, history, len(data.train.texts)))

        group.on_first(save)


def _private_words(recipe: Recipe, data: TrainingData, encoding: str | None) -> frozenset[str]:
    """Rows are counted as the user gave them: a teacher's texts repeat parts of those."""
    student = recipe.as_student()
    unlabelled = unlabelled_rows(student, encoding) if student else ()
    rows = chain(data.train.texts, data.held_out.texts, unlabelled)
    private = private_words(rows, data.threat, data.additions.vectors or recipe.pretrained)
    if private and not recipe.reveals():
        note(
            f"Words that fewer than {LEAST_ROWS} different rows have may be private, so the model "
            f"leaves out {len(private):,} of them."
        )
    return private


def _described_recipe(recipe: Recipe, data_names: list[str], texts: list[str]) -> dict[str, Any]:
    """The digest `sources` tells apart two files of one name, and two lists of one length."""
    keys = recipe.model_dump()
    paths = {key: keys[key] for key in PATH_KEYS if key in keys}
    names = {key: with_short_paths(path) for key, path in paths.items()}
    return {"recipe": keys | names, "sources": fingerprint([paths, data_names, sorted(texts)])}


def _needs_training(
    recipe: Recipe, out: Path, checkpoint: loop.Checkpoint, run: str, overwrite: bool
) -> bool:
    """Refuse a folder whose content would be lost. An old model stays until the new is saved."""
    unsaved = finish_saving(out) or checkpoint.path.exists()
    check_replaceable(out)
    checkpoint.check_is_ours()
    if (out / CONFIG).exists() and not overwrite:
        if unsaved and read_config(out)["training"].get("run") == run:
            write_card(out, recipe)
            checkpoint.path.unlink(missing_ok=True)  # This run saved its model, and then died.
            return False
        raise InputError(
            f"{out} already holds a finished model. Choose another --out, or pass --overwrite."
        )
    try:
        checkpoint.position()
    except InputError:
        if not overwrite:
            raise
        checkpoint.path.unlink()
    return True


def _check_finite(model: Classifier) -> None:
    """A finite loss does not rule this out: no loss follows the last step, or reads every row."""
    for name, tensor in model.parts().tensors.items():
        if not np.isfinite(tensor).all():
            raise loop.diverged(f"by its end: {name} holds weights that are not finite")


def prepare(
    recipe: Recipe, datasets: Sequence[Dataset], threat_for: ThreatMaker, sample: int | None
) -> TrainingData:
    """Read the texts and the table, number the classes, and hold out some rows."""
    examples = _labelled_examples(datasets, Sampler(sample, recipe.seed))
    texts = [example.text for example in examples]
    spelled = [example.label for example in examples if example.label is not None]
    source = ", ".join(dataset.name for dataset in datasets)
    labels = Labels.found_in(dict.fromkeys(spelled), source)
    class_of = {label: labels.index(label) for label in set(spelled)}
    classes = np.array([class_of[label] for label in spelled])

    for lone in np.flatnonzero(np.bincount(classes) == 1)[:5]:
        place = examples[int(np.argmax(classes == lone))].place
        note(
            f"Only one row ({place}) has the label {excerpt(labels.values[lone])}. It becomes a "
            "class; if it is a slip or a total, remove it."
        )

    labels, classes = recipe.with_classes(labels, classes)

    def subset(mask: Array) -> LabelledTexts:
        return LabelledTexts([texts[row] for row in np.flatnonzero(mask)], classes[mask])

    held = _held_out_rows(recipe, classes)
    threat = threat_for(lambda: spellings(texts))
    recipe.check_threat(threat)
    more = f"; {held.sum():,} more are held out" if recipe.held_out else ""
    note(f"Training on {np.sum(~held):,} texts{more}.")
    note_coverage(threat, texts)
    if not recipe.balance_classes and not threat.disguises:
        note_skew(classes, labels)
    return TrainingData(subset(~held), subset(held), labels, threat)


def _labelled_examples(datasets: Sequence[Dataset], sampler: Sampler) -> list[Example]:
    check_same_class_numbers(datasets)
    examples: list[Example] = []
    for dataset in datasets:
        for example in dataset:
            if example.label is None:
                raise InputError(
                    f"{dataset.where(example.place)}: this text has no label, and training needs "
                    "one for each. Add it, or name the labels' column with --label-column."
                )
            sampler.offer(len(examples))
            examples.append(example)
    if (chosen := sampler.chosen()) is not None:
        return [examples[row] for row in sorted(chosen)]
    return examples


def _held_out_rows(recipe: Recipe, classes: Array) -> Array:
    """A mask of random rows. Each class keeps at least one row to train on."""
    order = np.random.default_rng(recipe.seed).permutation(len(classes))
    _, first_of_each_class = np.unique(classes[order], return_index=True)
    spare = np.delete(order, first_of_each_class)
    count = min(recipe.max_held_out, int(recipe.held_out * len(classes)))
    held = np.zeros(len(classes), bool)
    held[spare[:count]] = True
    return held


def make_trainer(recipe: Recipe, data: TrainingData) -> Trainer:
    (method,) = (each for each in methods() if recipe.method in each.recipes)
    return part(method.trainer)(recipe, data)
