"""A user's function, estimator or TextAttack `ModelWrapper`. It is only ever called."""

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..labels import Label, Labels
from ..models.base import Classifier
from ..models.cuts import words_cut_by_tokenizer
from ..models.devices import moved
from ..models.precision import full_precision
from ..models.token_limit import TokenLimit, too_little_memory
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, brief, excerpt, is_out_of_memory
from ..support.huggingface import (
    check_is_classifier,
    inherits,
    is_multi_label,
    is_transformers_model,
)
from ..support.pairs import texts_of
from ..support.parallel.processes import processes
from ..threats.model import ThreatModel
from .estimators import estimator_scores, predicts_several_labels
from .identity import LiveIdentity
from .model import IDENTIFYING_TEXTS, BlackBox, given_labels, logit_as_two_classes
from .named_scores import classes_and_labels, in_class_order, named_rows

ACCEPTED = (
    "Pass a model's folder, hf:NAME, a transformers pipeline, a pair (model, tokenizer), a "
    "TextAttack ModelWrapper, a fitted scikit-learn pipeline, or a function from a list of texts "
    "to their scores."
)
_EXPECTED = "It must return one row for each text, with one score for each class."
_PROBE_TEXT = "a"
# One of two batch sizes differs from the number of classes, and shows which axis is the texts'.
_PROBE_SIZES = (2, 3)
# Probabilities that were rounded, or are in half precision, add up to 1 within this much.
_ROUNDED_SUM = 0.02
# Where TextAttack's wrapper cuts a text if the tokenizer declares no length.
_WRAPPER_TOKENS = 512


class WrappedClassifier(BlackBox):
    """Any callable from a list of texts to their scores. It may be random.

    Scores that name their classes are matched by those names, and bare ones by their places.
    """

    kind = "wrapper"

    def __init__(self, wrapper: Any, labels: Any = None, pairs: bool = False) -> None:
        self._wrapper = wrapper
        self._reads_pairs = pairs
        self._call = estimator_scores(wrapper) or wrapper
        if not callable(self._call):
            hint = "Fit it, or pass its predict_proba." if hasattr(wrapper, "fit") else ACCEPTED
            raise InputError(f"A {type(wrapper).__name__} is not a model. {hint}")
        self._classes: list[Label] | None = None
        # Enough first scores to tell whether they vary. None once a row did not descend.
        self._best_first: set[float] | None = set()
        self._device = processes().device
        self._limit = TokenLimit(sys.maxsize)
        self.gives_logits = _is_stock_transformers_wrapper(wrapper)
        if self.gives_logits:
            class_name = type(wrapper.model).__name__
            check_is_classifier(wrapper.model.config, class_name, [class_name])
            self.is_multi_label = is_multi_label(wrapper.model.config)
        self.may_read_its_batch = not self.gives_logits
        self.takes_pairs = any(base.__name__ == "ModelWrapper" for base in type(wrapper).__mro__)

        identity = LiveIdentity(wrapper)
        outputs = [self._first_call(count) for count in _PROBE_SIZES]
        if rows := named_rows(outputs[0]):
            self._classes, own = classes_and_labels(rows[0], labels)
            labels = own.values
        self._columns = self._probe(list(map(self._array, outputs)))
        self.is_multi_label |= predicts_several_labels(wrapper, _PROBE_TEXT)
        if self._classes or self.gives_logits or self._columns == 1:
            self._best_first = None
        classes = max(self._columns, 2)
        # A wrapper around a model of ours takes that model's class names and table as defaults.
        inner = getattr(wrapper, "model", None)
        ours = inner if isinstance(inner, Classifier) else None
        if labels is not None:
            named = given_labels(labels, classes)
        elif ours is not None and len(ours.labels) == classes:
            named = ours.labels
        else:
            named = Labels(range(classes))
        super().__init__(named, type(wrapper).__name__, identity)
        if ours is not None and not ours.external:
            threat = ours.threat
            self.inner_threat = ThreatModel.of(threat.table) if threat.is_table else threat
        if self._columns == 1:
            reading = "logit" if self.gives_logits else "probability"
            note(
                f"The model gives one score for each text. It is read as the {reading} of the "
                f"class {excerpt(named.values[1])}, against {excerpt(named.values[0])}."
            )

    @cached_property
    def scores_each_label(self) -> bool:  # type: ignore[override]  # It is asked only with --flag.
        """Scores that lie from 0 to 1 for several texts, and do not add up to 1, are taken so."""
        if self.is_multi_label or self.gives_logits:
            return self.is_multi_label
        scores = self.raw_scores(IDENTIFYING_TEXTS, 1)
        are_shares = bool(((scores >= 0) & (scores <= 1)).all())
        return are_shares and not np.allclose(scores.sum(axis=1), 1, atol=_ROUNDED_SUM)

    def raw_scores(self, texts: Sequence[str], batch_size: int) -> Array:
        scores = np.empty((len(texts), self._columns))
        with full_precision(self._device):
            for first in range(0, len(texts), batch_size):
                rows = slice(first, first + batch_size)
                scores[rows] = self._scores_of(texts[rows])
        self._watch_order(scores)
        if self._columns > 1:
            return scores
        if self.gives_logits:
            return logit_as_two_classes(scores)
        return _probability_as_two_classes(scores)

    def _scores_of(self, texts: Sequence[str]) -> Array:
        """One call, unless memory runs out. Words stand for its tokens, which are not known."""

        def work(part: list[str]) -> Array:
            output = self._call(self._inputs(part))
            return _as_rows(self._array(output), (len(part), self._columns))

        words = 1 + max(text.count(" ") for text in texts)
        return self._limit.of_batch(texts, words, work)

    def _inputs(self, texts: Sequence[str]) -> list[Any]:
        """A pair is a tuple, as TextAttack passes it."""
        return list(map(texts_of, texts) if self._reads_pairs else texts)

    def _array(self, output: Any) -> Array:
        if self._classes and (rows := named_rows(output)):
            return in_class_order(rows, self._classes)
        return _as_array(output)

    def _watch_order(self, scores: Array) -> None:
        if self._best_first is None or (np.diff(scores) > 0).any():
            self._best_first = None
        elif len(self._best_first) < 2:
            self._best_first.update(scores[:, 0].tolist())

    def review_scores(self, gated: bool = False) -> None:
        """Sorted scores cannot be told from those of a model that always gave its first class."""
        if self._best_first is None:
            return
        doubt = (
            "The model's scores were in descending order for every string, so they may be sorted "
            "best first, as fastText's are. No change could then be seen to alter an answer. "
            "Return each text's scores with their classes, as in {'spam': 0.9, 'ham': 0.1}."
        )
        if gated and len(self._best_first) > 1:
            raise InputError(f"The gate cannot be judged. {doubt}")
        note(f"Warning: {doubt}")

    def unread_words(self, text: str) -> int:
        if not self.gives_logits:
            return 0
        tokenizer = self._wrapper.tokenizer
        declared = tokenizer.model_max_length
        limit = _WRAPPER_TOKENS if declared == int(1e30) else declared
        options = {"truncation": True, "max_length": limit}
        return words_cut_by_tokenizer(self._texts_in(text), tokenizer, options)

    def move_to(self, device: str) -> None:
        """TextAttack's wrappers keep a torch module in `model`, and send their inputs after it."""
        module = getattr(self._wrapper, "model", self._wrapper)
        if isinstance(module, torch.nn.Module):
            self._device = moved(module, device)
        else:
            super().move_to(device)

    def _probe(self, outputs: Sequence[Array]) -> int:
        """How many scores a text gets. A model that gives anything but scores is refused here."""
        for count, output in zip(_PROBE_SIZES, outputs, strict=True):
            if output.shape[:1] != (count,):
                transposed = all(map(_has_texts_last, outputs, _PROBE_SIZES))
                remedy = "They are transposed: return scores.T." if transposed else ""
                raise _wrong_shape(output, count, remedy)

        columns = outputs[0].shape[-1] if outputs[0].ndim > 1 else 1
        if columns == 0:
            raise _wrong_shape(outputs[0], _PROBE_SIZES[0])
        rows = np.concatenate([_as_rows(output, (len(output), columns)) for output in outputs])
        if columns == 1 and rows.dtype.kind != "f":
            raise InputError(
                "The model gives one whole number for each text, which looks like a label id and "
                f"not like scores. {_EXPECTED} Use predict_proba or the logits, with no argmax."
            )
        if columns == 1 and not self.gives_logits:
            _probability_as_two_classes(rows)
        if not np.allclose(rows, rows[0], rtol=1e-2, atol=1e-2, equal_nan=True):
            note(
                "The model is random: it gave one text different scores. If that is dropout, "
                "call eval() on it first."
            )
        return columns

    def _first_call(self, count: int) -> Any:
        try:
            with full_precision(self._device):
                return self._call(self._inputs([_PROBE_TEXT] * count))
        except InputError:
            raise
        except Exception as error:
            name = type(self._wrapper).__name__
            if is_out_of_memory(error):
                raise too_little_memory(len(_PROBE_TEXT.split())) from None
            if is_transformers_model(self._wrapper):
                raise InputError(
                    f"A bare {name} cannot read texts. Pass it with its tokenizer, as the pair "
                    "(model, tokenizer), or pass a pipeline or hf:NAME."
                ) from None
            given = "pairs, each a tuple," if self._reads_pairs else "texts"
            raise InputError(
                f"Calling the {name} with a list of {given} failed ({brief(error)}). {ACCEPTED}"
            ) from error


def _is_stock_transformers_wrapper(wrapper: Any) -> bool:
    """TextAttack's own wrapper, and no subclass, is known to pass on its model's logits."""
    return (
        type(wrapper).__name__ == "HuggingFaceModelWrapper"
        and type(wrapper).__module__.startswith("textattack.")
        and is_transformers_model(wrapper.model)
    )


def _as_array(output: Any) -> Array:
    """What a model returned, as an array of any shape."""
    if inherits(output, "ModelOutput") and "logits" in output:
        output = output["logits"]
    try:
        array = np.asarray(_without_tensors(output))
    except (TypeError, ValueError):
        raise InputError(f"The model's rows of scores differ in length. {_EXPECTED}") from None
    if array.dtype.kind in "biuf":
        return array

    first = array.flat[0] if array.size else None
    if isinstance(first, Mapping) and "score" in first:
        raise InputError("The model returns what a pipeline does. Pass the pipeline itself.")
    if isinstance(first, str):
        raise InputError(
            f"The model gives labels such as {excerpt(first)}, not scores. {_EXPECTED}"
        )
    try:
        if first is not None:
            return array.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"The model gives {excerpt(output)}, not scores. {_EXPECTED}")


def _without_tensors(output: Any) -> Any:
    """NumPy cannot read a tensor that is on a GPU or in bfloat16."""
    if isinstance(output, torch.Tensor):
        tensor = output.detach().cpu()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(output, list | tuple):
        return [_without_tensors(part) for part in output]
    return output


def _as_rows(output: Array, shape: tuple[int, ...]) -> Array:
    """`output` as [texts, scores]. Only axes of length 1 may be missing or extra."""
    if output.shape == shape:
        return output
    expected_axes = tuple(length for length in shape if length != 1)
    if output.squeeze().shape != expected_axes:
        raise _wrong_shape(output, shape[0])
    return output.reshape(shape)


def _has_texts_last(output: Array, count: int) -> bool:
    return output.ndim == 2 and output.shape[1] == count


def _wrong_shape(output: Array, count: int, remedy: str = "") -> InputError:
    if output.ndim > 2:
        remedy = "A tagger, which scores each token, is not a text classifier."
    texts = "1 text" if count == 1 else f"{count} texts"
    message = f"For {texts} the model gives scores of shape {output.shape}. {_EXPECTED} {remedy}"
    return InputError(message.strip())


def _probability_as_two_classes(scores: Array) -> Array:
    """[texts, 1] as [texts, 2]. A lone score is always a probability, and never guessed at."""
    outside = scores[(scores < 0) | (scores > 1)]
    if outside.size:
        raise InputError(
            f"The model gives one score for each text, and {outside[0]:g} is not a probability. "
            "If it is a logit, return its sigmoid. If it is a label id, return a score for each "
            "class. A regression cannot be certified."
        )
    return np.concatenate([1 - scores, scores], axis=1)
