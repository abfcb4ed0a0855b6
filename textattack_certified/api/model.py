"""`Model`, and the two ways to get one without training: `load` and `smooth`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..blackbox.model_file import ModelFile, is_model_file
from ..data.dataset import checked_text
from ..data.selection import Item
from ..evasion.question import Question
from ..labels import Label
from ..models.base import Classifier, needless_labels, own_classifier
from ..models.loading import load_model, with_prefix
from ..models.methods import external_classifier
from ..results import Record
from ..runs.job import Job
from ..runs.jobs import predictor
from ..runs.options import Options
from ..smoothing.limits import refuse_typos
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..support.arrays import Array
from ..support.errors import InputError
from .certifiers import certifier_for, smoothed
from .sources import PathLike

if TYPE_CHECKING:
    from ..attacks.wrapper import Wrapper

_TEXTS_AT_ONCE = 1024


class Model:
    """A classifier with its class names and its threat model, from `train`, `load` or `smooth`.

    Its answers are those that its certificates are about: `predict`, `certify` and `wrapper` all
    evaluate the same function.

    Example:
        >>> model = tac.load("runs/demo/model")
        >>> model.labels
        ['negative', 'positive']
    """

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    @property
    def labels(self) -> list[Label]:
        """The classes in the order of their scores, spelled as the training data spelled them."""
        return list(self._classifier.labels.values)

    @property
    def history(self) -> list[dict[str, str | float]]:
        """The figures that training logged after each epoch."""
        return [dict(epoch) for epoch in self._classifier.history]

    def vectors(self) -> dict[str, Array]:
        """A copy of a TextCNN's word vectors, by each word in lower case. `train` takes them.

        Example:
            >>> tac.load("runs/demo/model").vectors()["good"].ndim
            1
        """
        return self._classifier.word_vectors()

    def predict(
        self,
        text: str,
        *,
        seed: int = 0,
        confidence: float | None = None,
        votes: int | None = None,
        max_votes: int | None = None,
    ) -> Record:
        """Classify one text, as the function `predict` would among any others.

        Args:
            text: The text.
            seed: Seeds the votes of a smoothed model.
            confidence, votes, max_votes: As for `predict`.

        Returns:
            A record without a verdict.

        Example:
            >>> tac.load("runs/demo/model").predict("A good film").prediction
            'positive'
        """
        options = Options(seed, confidence=confidence, votes=votes, max_votes=max_votes)
        return _decide_one(predictor(Question().model(self._classifier), options), text, None)

    def predict_proba(self, texts: Iterable[str]) -> Array:
        """Each class's probability for any number of texts, which are evaluated in batches.

        A TextCNN's largest entry is always the class of `predict`. A smoothed model gives the
        shares of a seeded vote of 32 samples: an estimate, where `predict` tests its answer.

        Args:
            texts: A list of strings, or any other iterable of them.

        Returns:
            An array [texts, classes] in float64, with its columns in the order of `labels`.

        Example:
            >>> model = tac.load("runs/demo/model")
            >>> model.predict_proba(["A good film", "A bad film"]).argmax(axis=1).tolist()
            [1, 0]
        """
        if isinstance(texts, str | bytes | Mapping) or getattr(texts, "ndim", 1) != 1:
            raise InputError(
                "predict_proba takes a list of texts, such as [text] or frame['text']."
            )
        longest = self._classifier.longest_text
        checked = (checked_text(text, f"Text {row}", longest) for row, text in enumerate(texts))
        batches = [np.empty((0, len(self.labels)))]
        while batch := list(islice(checked, _TEXTS_AT_ONCE)):
            batches.append(self._classifier.scores(batch))
        return np.concatenate(batches)

    def certify(
        self,
        text: str,
        label: Label | None = None,
        *,
        flag: Label | None = None,
        threshold: float | None = None,
        normalise: bool = False,
        threat: ThreatSource | None = None,
        synonyms: TableSource | None = None,
        max_swaps: int | None = None,
        seed: int = 0,
        table_format: str | None = None,
        skip_phrases: bool = False,
        encoding: str | None = None,
        bound: str | None = None,
        fewest: bool = False,
        budget: int | None = None,
        device: str | None = None,
        confidence: float | None = None,
        votes: int | None = None,
        max_votes: int | None = None,
    ) -> Record:
        """Give one text its verdict, with the guarantee of the function `certify`.

        Args:
            text: The text.
            label: Its true class. Without one it is judged against the model's own prediction.
            flag, threshold, normalise: As for `certify`.
            threat: Another threat than the model's, in any form that `certify` takes.
            synonyms: Another table than the model's, in any form that `certify` takes.
            max_swaps: Another cap on swaps than the model's.
            seed: Seeds the votes of a smoothed model.
            table_format, skip_phrases, encoding: As for `certify`.
            bound, fewest, budget, device, confidence, votes, max_votes: As for `certify`.

        Returns:
            The record, with a counterexample if the verdict is `falsified`.

        Example:
            >>> model = tac.load("runs/demo/model")
            >>> model.certify("A good film").verdict
            'certified'
            >>> model.certify("A good film", synonyms={"good": ["bad"]}).counterexample
            'A bad film'
        """
        texts = [checked_text(text, longest=self._classifier.longest_text)]
        choice = ThreatChoice(threat, synonyms, max_swaps, table_format, skip_phrases, encoding)
        choice.check_encoding()
        options = Options(seed, bound, fewest, budget, device, confidence, votes, max_votes)
        question = Question(flag, threshold, normalise)
        model = question.model(self._classifier)
        job = certifier_for(model, question, choice, options, lambda: texts)
        record = _decide_one(job, text, label)
        self._classifier.given.review_scores()
        return record

    def representations(self, text: str, draws: int, *, seed: int = 0) -> Array:
        """What the DR loss pulls together, for a `unit-substitution` model. Others refuse.

        Args:
            text: The text.
            draws: How many noisy copies of it to make.
            seed: Seeds the noise.

        Returns:
            An array with UniT's z for the text in its first row, and z' for each copy below it.

        Example:
            >>> len(tac.load("runs/unit").representations("A good film", 3))
            4
        """
        represent = getattr(self._classifier, "noisy_representations", None)
        if represent is None:
            raise InputError("Only a unit-substitution model gives its representations.")
        return represent(checked_text(text), draws, seed)

    def wrapper(self) -> "Wrapper":
        """The model as a TextAttack `ModelWrapper`, which gives float64 probabilities.

        Passed back to this package, the very object stands for this model. A subclass of it, or
        a wrapper around it, counts as a model of your own.

        Example:
            >>> wrapper = tac.load("runs/demo/model").wrapper()
            >>> wrapper(["A good film", "A bad film"]).argmax(1).tolist()
            [1, 0]
        """
        from ..attacks.wrapper import Wrapper

        return Wrapper(self._classifier)

    def __repr__(self) -> str:
        model = self._classifier
        what = "table" if model.threat.is_table else "threat"
        return f"<Model {model.name!r}: {model.kind}, {what} {model.threat.name!r}>"


class Estimator(Protocol):
    """A fitted scikit-learn pipeline."""

    def predict_proba(self, texts: list[str], /) -> object: ...


# Pipelines and TextAttack's wrappers are callable. A tuple is a model with its tokenizer.
ModelLike = Model | PathLike | Callable[[list[str]], object] | Estimator | tuple[object, object]


def load(source: PathLike) -> Model:
    """Open a model. A folder's files must match their checksums, and none of them is run.

    Args:
        source: A folder that `train` wrote, the Hugging Face Hub id of one, `hf:NAME` or
            `hf:NAME@REVISION` for any Hugging Face sequence classifier, a PEFT adapter's folder,
            a classifier in ONNX, or a Python file that defines `model`, which is run.

    Raises:
        InputError: The model is missing, damaged, or of a later format.

    Example:
        >>> tac.load("runs/demo/model")
        <Model 'runs/demo/model': textcnn, table 'starter'>
    """
    return Model(classifier_of(source))


def smooth(
    model: ModelLike,
    *,
    synonyms: TableSource | None = None,
    threat: ThreatSource | None = None,
    max_swaps: int | None = None,
    labels: Sequence[Label] | None = None,
    table_format: str | None = None,
    skip_phrases: bool = False,
    encoding: str | None = None,
) -> Model:
    """Smooth any classifier by random substitution, with no training.

    The result answers with the class that `model` most often gives noisy copies of a text. Its
    certificates are about that vote, and not about `model` alone.

    Args:
        model: Anything that `predict` takes as a model.
        synonyms: The table from which the noise is drawn, and the new model's threat
            (`textattack`).
        threat: In place of a table, any threat of whole words that `certify` takes.
        max_swaps: The new model's cap on swaps.
        labels: Names for the classes of a model that has none, in the order of its scores.
        table_format, skip_phrases, encoding: As for `certify`.

    Example:
        >>> def scores(texts):
        ...     return [[0, 1] if "film" in text else [1, 0] for text in texts]
        >>> model = tac.smooth(scores, synonyms={"good": ["fine"]}, labels=["other", "film"])
        >>> model.certify("a good film", "film").verdict
        'certified'
    """
    choice = ThreatChoice(threat, synonyms, max_swaps, table_format, skip_phrases, encoding)
    choice.check_encoding()
    chosen = choice.resolve()
    refuse_typos(chosen, "smooth")
    base = classifier_of(model, labels)
    base.refuse_several_labels()
    return Model(smoothed(base, chosen))


def classifier_of(
    model: Any, labels: Sequence[Label] | None = None, pairs: bool = False
) -> Classifier:
    """A model of ours as it is. Anything else is the user's, and is only ever called."""
    model = with_prefix(model)
    file = ModelFile(model) if is_model_file(model) else None
    classifier = _own_model(file.model if file else model)
    if classifier is None:
        classifier = (
            file.external(labels, pairs) if file else external_classifier(model, labels, pairs)
        )
    elif labels is not None and list(labels) != classifier.labels.values:
        raise needless_labels(classifier.labels.values)
    return classifier.for_pairs() if pairs else classifier


def _own_model(model: object) -> Classifier | None:
    if isinstance(model, Model):
        return model._classifier
    if isinstance(model, str | os.PathLike) and not str(model).startswith("hf:"):
        return load_model(model if isinstance(model, str) else Path(model))
    return own_classifier(model)


def _decide_one(job: Job, text: str, label: Label | None) -> Record:
    target = None if label is None else job.model.labels.index(label)
    (record,) = job.decide([Item(0, checked_text(text, longest=job.model.longest_text), target)])
    return record
