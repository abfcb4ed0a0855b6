"""What the command line and the notebooks call. docs/commands.md explains each option."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .certification import jobs
from .certification.job import Job
from .certification.run import run
from .data.reader import Dataset, checked_text
from .data.selection import Item, Selection
from .labels import Label
from .models.base import Classifier
from .models.storage import load_model
from .reporting.collected import Results
from .results import Record
from .support.arrays import Array
from .support.errors import InputError
from .support.processes import processes
from .threat.model import ThreatModel
from .threat.sources import load_table
from .threat.words import spellings

PathLike = str | os.PathLike[str]
_Texts = Callable[[], Iterable[str]]


class Model:
    """A classifier, from `train`, `load` or `smooth`."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    @property
    def labels(self) -> list[Label]:
        """The classes in the order of their scores, spelled as the training data spelled them."""
        return list(self._classifier.labels.values)

    @property
    def history(self) -> list[dict[str, Any]]:
        """The figures that training logged after each epoch."""
        return [dict(epoch) for epoch in self._classifier.history]

    def predict(self, text: str, *, seed: int = 0, **options: Any) -> Record:
        """One text. It takes the options of the function `predict` that concern the model."""
        return _decide_one(jobs.predictor(self._classifier, seed, **options), text, None)

    def certify(
        self,
        text: str,
        label: Label | None = None,
        *,
        synonyms: Any = None,
        max_swaps: int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Record:
        """One text. It takes the options of the function `certify` that concern the model."""
        texts = [checked_text(text)]
        job = _certifier(self._classifier, synonyms, max_swaps, lambda: texts, seed, options)
        return _decide_one(job, text, label)

    def representations(self, text: str, draws: int, *, seed: int = 0) -> Array:
        """For a `unit-substitution` model: z of the text, then z' of that many noisy copies."""
        from .models.substitution import SubstitutionModel
        from .smoothing.votes import generator

        model = self._classifier
        if not isinstance(model, SubstitutionModel):
            raise InputError("Only a unit-substitution model gives its representations.")
        noisy = model.noise.draw(checked_text(text), draws, generator(text, seed, "show"))
        return model.representations([text, *noisy])

    def wrapper(self, *, float64: bool = False) -> Any:
        """The model as a TextAttack `ModelWrapper`."""
        from .attacks.wrapper import Wrapper

        return Wrapper(self._classifier, float64)

    def __repr__(self) -> str:
        model = self._classifier
        return f"<Model {model.name!r}: {model.kind}, table {model.threat.table.name!r}>"


def load(source: PathLike) -> Model:
    """A folder that `train` wrote, the Hugging Face Hub id of one, or `hf:NAME`."""
    return Model(_classifier(source))


def smooth(
    model: Any,
    *,
    synonyms: Any = "textattack",
    max_swaps: int | None = None,
    labels: Sequence[Label] | None = None,
) -> Model:
    """Smooth a `Model`, `hf:NAME` or any TextAttack `ModelWrapper` by random substitution.

    `labels` names a wrapper's classes, which are otherwise numbered from 0.
    """
    threat = ThreatModel.of(load_table(synonyms), max_swaps)
    return Model(_smoothed(_classifier(model, labels), threat))


def train(
    recipe: PathLike,
    *,
    out: PathLike,
    data: Any = None,
    synonyms: Any = None,
    vectors: PathLike | None = None,
    sample: int | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train a recipe into the folder `out`. Further keywords set the recipe's keys."""
    from .config import load_recipe

    for key, value in (("data", data), ("synonyms", synonyms), ("vectors", vectors)):
        if isinstance(value, str | os.PathLike):
            settings[key] = str(value)
    checked = load_recipe(str(recipe), settings)
    if data is None and checked.data is None:
        raise InputError(f"The recipe {recipe} names no data. Give labelled texts with --data.")
    named = checked.data if isinstance(checked.data, list) else [checked.data]
    datasets = [Dataset(s, text_column, label_column) for s in (named if data is None else [data])]

    from .training import pipeline

    table = checked.synonyms if synonyms is None else synonyms
    pipeline.train(checked, datasets, table, Path(out), sample, overwrite)
    return load(Path(out))


def predict(
    model: Any,
    data: Any,
    *,
    out: PathLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    shard: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    float64: bool = False,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
) -> Results:
    """The model's class for each text."""
    dataset, classifier = Dataset(data, text_column, label_column), _classifier(model)
    voting = {"confidence": confidence, "votes": votes, "max_votes": max_votes}
    job = jobs.predictor(classifier, seed, float64=float64, **voting)
    return _run(job, Selection(dataset, classifier.labels, sample, seed, shard), out)


def certify(
    model: Any,
    data: Any,
    *,
    out: PathLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    shard: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    synonyms: Any = None,
    max_swaps: int | None = None,
    bound: str | None = None,
    budget: int | None = None,
    float64: bool = False,
    device: str | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
) -> Results:
    """A verdict for each text. `hf:NAME` and TextAttack wrappers are smoothed first."""
    dataset, classifier = Dataset(data, text_column, label_column), _classifier(model)
    rows = Selection(dataset, classifier.labels, sample, seed, shard)
    options = {"bound": bound, "budget": budget, "float64": float64, "device": device}
    voting = {"confidence": confidence, "votes": votes, "max_votes": max_votes}
    job = _certifier(classifier, synonyms, max_swaps, rows.texts, seed, options | voting)
    return _run(job, rows, out)


def attack(
    model: Any,
    data: Any,
    *,
    search: str = "genetic",
    out: PathLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    shard: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    synonyms: Any = None,
    max_swaps: int | None = None,
    budget: int | None = None,
    float64: bool = False,
    use: PathLike | None = None,
    use_threshold: float | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
) -> Results:
    """Search each text for a counterexample, with `genetic`, `greedy` or `exact`."""
    dataset, classifier = Dataset(data, text_column, label_column), _classifier(model)
    rows = Selection(dataset, classifier.labels, sample, seed, shard)
    threat = _threat(classifier, synonyms, max_swaps, rows.texts)

    from .attacks.job import AttackJob

    options = {"budget": budget, "float64": float64, "use": use, "use_threshold": use_threshold}
    voting = {"confidence": confidence, "votes": votes, "max_votes": max_votes}
    return _run(AttackJob(classifier, threat, search, seed, **options, **voting), rows, out)


def _classifier(model: Any, labels: Sequence[Label] | None = None) -> Classifier:
    if isinstance(model, Model):
        return model._classifier
    if isinstance(getattr(model, "model", None), Classifier):  # A wrapper of ours.
        return model.model
    if isinstance(model, str | os.PathLike) and not str(model).startswith("hf:"):
        return load_model(model if isinstance(model, str) else Path(model))
    from .models.external import HuggingFaceClassifier, WrappedClassifier

    if isinstance(model, str | os.PathLike):
        return HuggingFaceClassifier(str(model).removeprefix("hf:"))
    return WrappedClassifier(model, labels)


def _threat(model: Classifier, synonyms: Any, max_swaps: int | None, texts: _Texts) -> ThreatModel:
    if synonyms is None and model.external:
        synonyms = "textattack"
    table = None if synonyms is None else load_table(synonyms, lambda: spellings(texts()))
    if table is not None and model.external:
        return ThreatModel.of(table, max_swaps)
    return model.threat.varied(table, max_swaps)


def _smoothed(base: Classifier, threat: ThreatModel) -> Classifier:
    from .models.substitution import SmoothedBlackBox

    return SmoothedBlackBox(base, threat, getattr(base, "max_words", None))


def _certifier(
    model: Classifier,
    synonyms: Any,
    max_swaps: int | None,
    texts: _Texts,
    seed: int,
    options: dict[str, Any],
) -> Job:
    threat = _threat(model, synonyms, max_swaps, texts)
    model = _smoothed(model, threat) if model.external else model
    return jobs.certifier(model, threat, seed, **options)


def _decide_one(job: Job, text: str, label: Label | None) -> Record:
    target = None if label is None else job.model.labels.index(label)
    (record,) = job.decide([Item(0, checked_text(text), target)])
    return record


def _run(job: Job, rows: Selection, out: PathLike | None) -> Results:
    """Without `out`, the records live in a temporary folder for as long as the results do."""
    group, temporary = processes(), None
    if out is None:
        if group.rank == 0:  # Processes on several machines share the working folder, not /tmp.
            temporary = TemporaryDirectory(prefix=".results-", dir="." if group.count > 1 else None)
        out = group.on_first(lambda: temporary.name if temporary else "")
    run(job, rows, Path(out))
    results = Results(out)
    results._keeps_alive = temporary
    group.wait()
    return results
