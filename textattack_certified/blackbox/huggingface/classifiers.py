"""Hugging Face sequence classifiers: by name, as a pair (model, tokenizer), or as a pipeline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from ..labels import Labels
from ..models.base import needless_labels
from ..models.cuts import words_cut_by_tokenizer
from ..models.devices import OneDNNLinear, moved
from ..models.precision import full_precision
from ..models.token_limit import TOKENS_AT_ONCE
from ..models.weights import weights_fingerprint
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, brief, excerpt
from ..support.files import fingerprint
from ..support.huggingface import (
    check_is_classifier,
    encodable,
    inherits,
    is_multi_label,
    load_pretrained,
    position_limit,
    token_limit,
    tokenizer_fingerprint,
)
from ..support.limits import MAX_TEXT_CHARACTERS
from ..support.parallel.processes import processes
from .identity import LiveIdentity
from .model import BlackBox, as_probabilities, given_labels, logit_as_two_classes

# Their attention hashes with new random numbers on every call, in evaluation mode too.
_RANDOM_MODEL_TYPES = ("reformer", "yoso")
# Entries of a configuration that say where it came from, and decide no answer.
_PROVENANCE = ("_name_or_path", "transformers_version")
# A larger batch is no quicker on a CPU.
_CPU_BATCH = 32


class HuggingFaceClassifier(BlackBox):
    """A model with its tokenizer. Each text gets the logits that a pipeline computes for it alone.

    Texts are never padded, because padding changes the answers of some models and others have no
    token for it. Only texts of the same length share a batch. A text is cut only where the model
    has no more positions.
    """

    kind = "hugging-face"
    gives_logits = True
    takes_pairs = True

    def __init__(
        self, model: Any, tokenizer: Any, name: str, labels: Labels, identity: str | LiveIdentity
    ) -> None:
        super().__init__(labels, name, identity)
        self.is_multi_label = self.scores_each_label = is_multi_label(model.config)
        self._model = model
        self._tokenizer = tokenizer
        self._max_tokens = position_limit(model)
        self.max_words = _readable_words(tokenizer, self._max_tokens)

    @classmethod
    def load(cls, name: str, labels: Any = None) -> "HuggingFaceClassifier":
        """`hf:NAME`. It is made from files alone, so they identify it."""
        model, tokenizer = load_pretrained(name, classifier=True)
        named = _labels_of(model.config, labels)
        identity = _fingerprint(model, tokenizer, named)
        classifier = cls(model.to(processes().device), tokenizer, f"hf:{name}", named, identity)
        classifier.deterministic = model.config.model_type not in _RANDOM_MODEL_TYPES
        return classifier

    @classmethod
    def of_pair(cls, model: Any, tokenizer: Any, labels: Any = None) -> "HuggingFaceClassifier":
        """The user's objects, on their own device and at their own precision."""
        name = type(model).__name__
        check_is_classifier(model.config, name, [name])
        named = _labels_of(model.config, labels)
        classifier = cls(model, tokenizer, name, named, LiveIdentity(model, tokenizer))
        classifier.raw_scores(["a"], 1)  # A model without a classification head is refused now.
        return classifier

    def raw_scores(self, texts: Sequence[str], batch_size: int) -> Array:
        # A text without a single token keeps its NaN: the model has no answer for it.
        logits = np.full((len(texts), self._model.config.num_labels), np.nan)
        if len(texts):
            encoded = self._encode(texts)
            with full_precision(self._model.device), _evaluation_mode(self._model):
                for batch in _batches(self._model.config, encoded["input_ids"], batch_size):
                    inputs = {key: [rows[i] for i in batch] for key, rows in encoded.items()}
                    logits[batch] = self._logits(inputs)
        return logit_as_two_classes(logits) if logits.shape[1] == 1 else logits

    def bulk_scores(self, texts: Sequence[str]) -> Array:
        on_cpu = self._model.device.type == "cpu"
        with OneDNNLinear():
            return as_probabilities(self.raw_scores(texts, _CPU_BATCH if on_cpu else len(texts)))

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return _keys(self._encode(texts))

    def move_to(self, device: str) -> None:
        moved(self._model, device)

    def unread_words(self, text: str) -> int:
        return words_cut_by_tokenizer(text, self._tokenizer, _truncation(self._max_tokens))

    def _encode(self, texts: Sequence[str]) -> Any:
        return self._tokenizer(list(map(encodable, texts)), **_truncation(self._max_tokens))

    def _logits(self, inputs: dict[str, list[Any]]) -> Array:
        model = self._model
        tensors = {key: torch.tensor(rows, device=model.device) for key, rows in inputs.items()}
        count, length = tensors["input_ids"].shape
        try:
            output = model(**tensors)
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.name} failed on a text of {length:,} tokens ({brief(error)}). Check that "
                "the tokenizer is the model's own. To cut texts, pass a pipeline that truncates."
            ) from error
        logits = output[0] if isinstance(output, tuple) else getattr(output, "logits", output)
        if getattr(logits, "shape", None) != (count, model.config.num_labels):
            raise InputError(
                f"{self.name} does not give one score for each class. Give a model with a head "
                "for sequence classification, as AutoModelForSequenceClassification loads it."
            )
        return logits.cpu().double().numpy()


class PipelineClassifier(BlackBox):
    """A `transformers` pipeline. It is called, so its settings and a subclass's code count."""

    kind = "pipeline"
    takes_pairs = True

    def __init__(self, pipeline: Any, labels: Any = None) -> None:
        model = pipeline.model
        name = type(model).__name__
        check_is_classifier(model.config, name, [name])
        if not inherits(pipeline, "TextClassificationPipeline"):
            raise InputError(
                f"A {type(pipeline).__name__} is not a text classifier. Give a "
                "'text-classification' pipeline, or a function from a list of texts to scores."
            )
        named = _labels_of(model.config, labels)
        super().__init__(named, f"{name} pipeline", LiveIdentity(pipeline))
        self._pipeline = pipeline
        self._outputs = _output_names(model.config)
        self._options: dict[str, Any] = {"top_k": None}
        self.is_multi_label = self.scores_each_label = is_multi_label(model.config)
        self.gives_logits = self.is_multi_label or len(self._outputs) == 1
        if self.gives_logits:
            self._options["function_to_apply"] = "none"  # The logit, and not its sigmoid.

        self._is_stock = type(pipeline).__module__.startswith("transformers.")
        self._positions = position_limit(model) if self._is_stock else None
        self._met_long_text = False
        # It cuts a text only if it was made to.
        self._tokenizer_options = pipeline._preprocess_params
        if self._is_stock and self._tokenizer_options.get("truncation") is True:
            limit = self._tokenizer_options.get("max_length") or pipeline.tokenizer.model_max_length
            self.max_words = _readable_words(pipeline.tokenizer, min(limit, MAX_TEXT_CHARACTERS))

    def raw_scores(self, texts: Sequence[str], batch_size: int) -> Array:
        scores = np.empty((len(texts), len(self._outputs)))
        with full_precision(self._pipeline.device):
            for row, text in zip(scores, texts, strict=True):
                row[:] = self._scores_of(encodable(text))
        return logit_as_two_classes(scores) if len(self._outputs) == 1 else scores

    def bulk_scores(self, texts: Sequence[str]) -> Array:
        """A stock pipeline is given texts of one length at once, so that it pads none of them."""
        pipeline = self._pipeline
        if not self._is_stock or pipeline.tokenizer.pad_token_id is None:
            return self.scores(texts)
        scores = np.full((len(texts), len(self._outputs)), np.nan)
        encoded: list[list[int]] = self._encode(texts)["input_ids"]
        token_ids = [ids if self._can_take(ids) else [] for ids in encoded]
        with full_precision(pipeline.device), OneDNNLinear():
            for batch in _batches(pipeline.model.config, token_ids, _CPU_BATCH):
                scores[batch] = self._call([encodable(texts[index]) for index in batch])
        return as_probabilities(logit_as_two_classes(scores) if scores.shape[1] == 1 else scores)

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return _keys(self._encode(texts)) if self._is_stock else texts

    def move_to(self, device: str) -> None:
        self._pipeline.device = moved(self._pipeline.model, device)

    def unread_words(self, text: str) -> int:
        return words_cut_by_tokenizer(text, self._pipeline.tokenizer, self._tokenizer_options)

    def _encode(self, texts: Sequence[str]) -> Any:
        """Each text by itself, as a stock pipeline does it."""
        tokenize = partial(self._pipeline.tokenizer, **self._tokenizer_options | {"verbose": False})
        encoded = [tokenize(encodable(text)) for text in texts]
        return {key: [each[key] for each in encoded] for key in encoded[0]}

    def _scores_of(self, text: str) -> list[float]:
        if not self._can_take(self._encode([text])["input_ids"][0]):
            return [np.nan] * len(self._outputs)
        return self._call([text])[0]

    def _can_take(self, token_ids: list[int]) -> bool:
        """The pipeline fails on a text that is too long for its model, and so has no answer."""
        is_too_long = self._positions is not None and len(token_ids) > self._positions
        self._met_long_text |= is_too_long
        return bool(token_ids) and not is_too_long

    def review_scores(self, gated: bool = False) -> None:
        if self._met_long_text:
            note(
                f"The pipeline has no answer for a string of over {self._positions:,} tokens, so "
                "no text that long is certified. To have it cut them, make it with truncation=True."
            )

    def _call(self, texts: list[str]) -> list[list[float]]:
        batching = {"batch_size": len(texts)} if len(texts) > 1 else {}
        try:
            answers = self._pipeline(texts, **self._options, **batching)
        except (RuntimeError, IndexError, ValueError) as error:
            raise InputError(
                f"The pipeline failed on {excerpt(texts[0])} ({brief(error)}). If that text is too "
                "long for its model, make the pipeline with truncation=True and a max_length."
            ) from error
        try:
            rows = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
            if [len(row) for row in rows] == [len(self._outputs)] * len(texts):
                return [[row[name] for name in self._outputs] for row in rows]
        except (KeyError, TypeError, ValueError):
            pass
        raise InputError(
            f"The pipeline gives {excerpt(answers)}, and not one score for each of its model's "
            "classes. Pass a function from a list of texts to scores instead."
        )


def _batches(config: Any, token_ids: Sequence[list[int]], batch_size: int) -> Iterator[list[int]]:
    """The indices of texts that can go through the model together."""
    if getattr(config, "pad_token_id", None) is None:
        batch_size = 1  # Decoders such as GPT-2 then refuse a batch, padded or not.
    # BART and T5 refuse a batch whose texts differ in their number of end tokens.
    end_token: Any = getattr(config, "eos_token_id", None)
    groups = defaultdict(list)
    for index, ids in enumerate(token_ids):
        if ids:
            groups[len(ids), ids.count(end_token)].append(index)
    for (length, _), indices in groups.items():
        size = max(1, min(batch_size, TOKENS_AT_ONCE // length))
        for first in range(0, len(indices), size):
            yield indices[first : first + size]


def _keys(encoded: Any) -> list[str]:
    """For each text, all that the tokenizer gives the model."""
    return [repr(inputs) for inputs in zip(*encoded.values(), strict=True)]


def _output_names(config: Any) -> list[str]:
    return [config.id2label[index] for index in range(config.num_labels)]


def _labels_of(config: Any, labels: Any) -> Labels:
    """The classes as the configuration names them or, where it does not, as `labels` does."""
    names = _output_names(config)
    has_names = any(name not in (f"LABEL_{i}", str(i)) for i, name in enumerate(names))
    if len(names) == 1:
        names = [f"not {names[0]}", names[0]] if has_names else []
        note(
            "The model has one output. It is read as a logit: the second class above 0, else the "
            "first. If the model is a regression, that split means nothing."
        )
    classes = max(len(names), 2)
    own = Labels(range(classes), names)
    if labels is None:
        return own
    given = given_labels(labels, classes)
    if not has_names:
        return given
    if not _agree(given, own):
        raise needless_labels(names)
    return own


def _agree(given: Labels, own: Labels) -> bool:
    try:
        return [own.index(value) for value in given.values] == list(range(len(own)))
    except InputError:
        return False


def _fingerprint(model: Any, tokenizer: Any, labels: Labels) -> str:
    """A digest of everything that decides the model's answers."""
    config = model.config.to_dict()
    for key in _PROVENANCE:
        config.pop(key, None)
    return fingerprint(
        {
            "class": type(model).__name__,
            "weights": weights_fingerprint(model),
            "config": {key: repr(value) for key, value in config.items()},
            "tokenizer": tokenizer_fingerprint(tokenizer),
            "max_tokens": token_limit(model, tokenizer),
            "labels": labels.values,
        }
    )


def _truncation(max_tokens: int | None) -> dict[str, Any]:
    """The tokenizer's options for that cut."""
    return {} if max_tokens is None else {"truncation": True, "max_length": max_tokens}


def _readable_words(tokenizer: Any, max_tokens: int | None) -> int | None:
    """Each word takes a token or more, so a model that keeps a text's start reads no more words."""
    return max_tokens if tokenizer.truncation_side == "right" else None


@contextmanager
def _evaluation_mode(model: torch.nn.Module) -> Iterator[None]:
    """Switch dropout off, and afterwards leave each of the model's layers as it was."""
    in_training = [module for module in model.modules() if module.training]
    for module in in_training:
        module.training = False
    try:
        yield
    finally:
        for module in in_training:
            module.training = True
