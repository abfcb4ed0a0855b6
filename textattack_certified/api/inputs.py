"""From what users pass as `model` and `synonyms` to a classifier and a threat model."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from ..certifiers import registry
from ..certifiers.job import Job
from ..data.reader import Dataset
from ..data.selection import Selection
from ..labels import Label
from ..models.base import Classifier, own_classifier
from ..models.pairs import refuse_joined_pair
from ..models.storage import load_model
from ..results import EXHAUSTIVE
from ..support.console import note
from ..support.errors import InputError
from ..threat.model import ThreatModel
from ..threat.named import has_text_file, load_threat, with_installed_stop_words
from ..threat.sources import load_table
from ..threat.words import spellings
from .model_file import ModelFile, is_model_file

PathLike = str | os.PathLike[str]
# Gives the texts that a threat model is needed for. A transformation is asked about their words.
Texts = Callable[[], Iterable[str]]


class HoldsClassifier:
    """The base of the public `Model`, which this module must recognise and cannot import."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier


def classifier_of(model: Any, labels: Sequence[Label] | None = None) -> Classifier:
    """A model of ours as it is. Anything else is the user's, and is only ever called."""
    if is_model_file(model):
        return _classifier_in_file(model, labels)
    classifier = _own_model(model)
    if classifier is None:
        from ..models.external import external_classifier

        return external_classifier(model, labels)
    if labels is not None and list(labels) != classifier.labels.values:
        raise InputError(
            f"labels= is for a model without class names, and this one has "
            f"{classifier.labels.values}. Leave it out, or rename the data's with label_map=."
        )
    return classifier


def _classifier_in_file(source: PathLike, labels: Sequence[Label] | None) -> Classifier:
    file = ModelFile(source)
    if _own_model(file.model) is not None:
        return classifier_of(file.model, labels)
    from ..models.external import external_classifier

    digest = file.digest()
    classifier = external_classifier(file.model, labels)
    classifier.name = str(source)
    if digest is not None:
        classifier.identify(digest)
    return classifier


def _own_model(model: Any) -> Classifier | None:
    if isinstance(model, HoldsClassifier):
        return model._classifier
    if isinstance(model, str | os.PathLike) and not str(model).startswith("hf:"):
        return load_model(model if isinstance(model, str) else Path(model))
    return own_classifier(model)


def rows_for(
    model: Classifier, dataset: Dataset, sample: int | None, seed: int, shard: str | None
) -> Selection:
    """The rows to work on, unless the model would read them in another way."""
    refuse_joined_pair(model.given, dataset.text_columns)
    return Selection(dataset, model.labels, sample, seed, shard)


def threat_for(
    model: Classifier,
    synonyms: Any,
    max_swaps: int | None,
    texts: Texts,
    threat: Any = None,
    **table_options: Any,
) -> ThreatModel:
    """The model's own threat, unless another is given, or another table or cap for it."""
    chosen = _chosen_threat(model, synonyms, max_swaps, texts, threat, table_options)
    if max_swaps is not None and chosen.max_swaps != max_swaps:
        note(
            f"{chosen.name} has its own cap of {chosen.max_swaps}, which --max-swaps cannot raise."
        )
    return with_installed_stop_words(chosen)


def _chosen_threat(
    model: Classifier,
    synonyms: Any,
    max_swaps: int | None,
    texts: Texts,
    threat: Any,
    table_options: dict[str, Any],
) -> ThreatModel:
    def words() -> set[str]:
        return spellings(texts())

    check_one_threat(synonyms, threat)
    if synonyms is None and threat is None:
        if table_options["table_format"] or table_options["skip_phrases"]:
            raise InputError(
                "--table-format and --skip-phrases are for a file. Add --synonyms FILE."
            )
        if not model.external:
            return model.threat.capped(max_swaps)
        threat = model.default_synonyms
    if threat is not None:
        named = load_threat(threat, words, max_swaps, **table_options)
        return named if model.external else named.split_with(model.threat.marks)
    table = load_table(synonyms, words, **table_options)
    if model.external:
        return ThreatModel.of(table, max_swaps)
    return model.threat.varied(table, max_swaps)


def check_one_threat(synonyms: Any, threat: Any) -> None:
    if synonyms is not None and threat is not None:
        raise InputError(
            "--threat and --synonyms both say what may change. Leave out --synonyms: --threat "
            "takes tables too, as in --threat pwws,jia2019."
        )


def check_encoding(encoding: str | None, datasets: Sequence[Dataset], *threats: Any) -> None:
    """It is for whichever of the data and the tables is a text file, and one of them must be."""
    if encoding is None or any(dataset.reads_text for dataset in datasets):
        return
    if not any(map(has_text_file, threats)):
        raise InputError(
            "--encoding is for a text file, and neither the data nor a table is one. Leave it out."
        )


def smoothed(base: Classifier, threat: ThreatModel) -> Classifier:
    from ..models.substitution import SmoothedBlackBox

    return SmoothedBlackBox(base, threat, base.max_words)


def bound_for(model: Classifier, bound: str | None, fewest: bool) -> str | None:
    """A model from elsewhere has no default: the two ways prove things about different models."""
    if not model.external or bound in (EXHAUSTIVE, registry.SMOOTHING):
        return bound
    if bound is None and fewest:
        return EXHAUSTIVE
    problem = "Choose a --bound for" if bound is None else f"--bound {bound} does not apply to"
    raise InputError(
        f"{problem} {model.name}. --bound exhaustive --max-swaps 1 gives exact answers about the "
        "model as it is. --bound smoothing certifies another model: its vote over noisy copies of "
        "each text."
    )


def certifier_for(model: Classifier, threat: ThreatModel, seed: int, **options: Any) -> Job:
    """With the bound `smoothing`, a model from elsewhere is first smoothed under `threat`."""
    if model.external and options["bound"] == registry.SMOOTHING:
        model = smoothed(model, threat)
    return registry.certifier(model, threat, seed, **options)
