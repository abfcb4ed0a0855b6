"""A model with its tokenizer, from files or as the user's objects."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from ...labels import Labels
from ...models.cuts import words_cut_by_tokenizer
from ...models.devices import OneDNNLinear, Placement, moved
from ...models.precision import full_precision
from ...models.token_limit import TOKENS_AT_ONCE, TokenLimit
from ...models.weights import weights_fingerprint
from ...support.arrays import Array
from ...support.errors import InputError, brief, is_out_of_memory
from ...support.files import fingerprint
from ...support.huggingface import (
    check_is_classifier,
    encodable,
    is_multi_label,
    position_limit,
    token_limit,
    tokenizer_fingerprint,
)
from ..identity import LiveIdentity
from ..model import BlackBox, as_probabilities, logit_as_two_classes
from .saved import load_classifier
from .shared import CPU_BATCH, batches, keys_of, labels_of, readable_words

# Their attention hashes with new random numbers on every call, in evaluation mode too.
_RANDOM_MODEL_TYPES = ("reformer", "yoso")
# Entries of a configuration that say where it came from, and decide no answer.
_PROVENANCE = ("_name_or_path", "transformers_version")


class HuggingFaceClassifier(BlackBox):
    """A model with its tokenizer. Each text gets the logits that a pipeline computes for it alone.

    Texts are never padded, because padding changes the answers of some models and others have no
    token for it. Only texts of the same length share a batch. A text is cut only where the model
    has no more positions.
    """

    kind = "hugging-face"
    gives_logits = True
    takes_pairs = True
    # Of the Hugging Face Hub's repository that it was loaded from.
    _commit: str | None = None
    # None for the user's own model, which stays where it is.
    _placement: Placement | None = None

    def __init__(
        self, model: Any, tokenizer: Any, name: str, labels: Labels, identity: str | LiveIdentity
    ) -> None:
        super().__init__(labels, name, identity)
        self.is_multi_label = self.scores_each_label = is_multi_label(model.config)
        self._model = model
        self._tokenizer = tokenizer
        self._limit = TokenLimit(TOKENS_AT_ONCE)
        self._max_tokens = position_limit(model)
        self.max_words = readable_words(tokenizer, self._max_tokens)

    @classmethod
    def load(cls, name: str, labels: Any = None) -> "HuggingFaceClassifier":
        """`hf:NAME`. It is made from files alone, so they identify it."""
        model, tokenizer, commit = load_classifier(name)
        named = labels_of(model.config, labels)
        identity = _fingerprint(model, tokenizer, named)
        classifier = cls(model, tokenizer, f"hf:{name}", named, identity)
        classifier._commit = commit
        classifier._placement = Placement(model)
        classifier.deterministic = model.config.model_type not in _RANDOM_MODEL_TYPES
        return classifier

    @classmethod
    def of_pair(cls, model: Any, tokenizer: Any, labels: Any = None) -> "HuggingFaceClassifier":
        """The user's objects, on their own device and at their own precision."""
        name = type(model).__name__
        check_is_classifier(model.config, name, [name])
        named = labels_of(model.config, labels)
        classifier = cls(model, tokenizer, name, named, LiveIdentity(model, tokenizer))
        classifier.raw_scores(["a"], 1)  # A model without a classification head is refused now.
        return classifier

    def describe(self) -> dict[str, Any]:
        return super().describe() | ({"commit": self._commit} if self._commit else {})

    def raw_scores(self, texts: Sequence[str], batch_size: int) -> Array:
        # A text without a single token keeps its NaN: the model has no answer for it.
        logits = np.full((len(texts), self._model.config.num_labels), np.nan)
        if len(texts):
            encoded = self._encode(texts)
            token_ids = encoded["input_ids"]
            work = partial(self._logits, encoded)
            with full_precision(self._device()), _evaluation_mode(self._model):
                for batch in batches(self._model.config, token_ids, batch_size):
                    logits[batch] = self._limit.of_batch(batch, len(token_ids[batch[0]]), work)
        return logit_as_two_classes(logits) if logits.shape[1] == 1 else logits

    def bulk_scores(self, texts: Sequence[str]) -> Array:
        on_cpu = self._device().type == "cpu"
        with OneDNNLinear():
            return as_probabilities(self.raw_scores(texts, CPU_BATCH if on_cpu else len(texts)))

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return keys_of(self._encode(texts))

    def move_to(self, device: str) -> None:
        if self._placement:
            self._placement.move_to(device)
        else:
            moved(self._model, device)

    def _device(self) -> torch.device:
        if self._placement:
            self._placement.device()
        return self._model.device

    def unread_words(self, text: str) -> int:
        options = _truncation(self._max_tokens)
        return words_cut_by_tokenizer(self._texts_in(text), self._tokenizer, options)

    def _encode(self, texts: Sequence[str]) -> Any:
        columns = zip(*(self._texts_in(encodable(text)) for text in texts), strict=True)
        return self._tokenizer(*map(list, columns), **_truncation(self._max_tokens))

    def _logits(self, encoded: Any, batch: list[int]) -> Array:
        model = self._model
        inputs = {key: [rows[i] for i in batch] for key, rows in encoded.items()}
        tensors = {key: torch.tensor(rows, device=model.device) for key, rows in inputs.items()}
        count, length = tensors["input_ids"].shape
        try:
            output = model(**tensors)
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            if is_out_of_memory(error):
                raise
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
