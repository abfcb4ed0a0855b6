"""The two kinds of teacher. The student's certificates owe nothing to either."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ...models.devices import OneDNNLinear, moved
from ...models.methods import external_classifier
from ...models.token_limit import TokenLimit
from ...models.weights import weights_fingerprint
from ...support.arrays import Array
from ...support.console import note
from ...support.errors import InputError
from ...support.files import fingerprint
from ...support.huggingface import encodable, load_pretrained, token_limit, tokenizer_fingerprint
from ..privacy import with_short_paths
from ..stages import LabelledTexts, TrainingData
from .answer_cache import cached_answers

_ENCODER_BATCH = 32
# Sentence vectors have length 1, so a head needs large weights to be sure of anything.
_INVERSE_PENALTY = 100.0


class ClassifierTeacher:
    """`hf:NAME`: a Hugging Face classifier that has the data's classes."""

    def __init__(self, name: str, data: TrainingData) -> None:
        self._model = external_classifier(f"hf:{name}")
        self._model.move_to(str(data.device))
        own = self._model.labels
        self._columns = [own.index(label) for label in data.labels.values if label in own]
        if sorted(self._columns) != list(range(len(own))) or len(own) != len(data.labels):
            raise InputError(
                f"The teacher's classes are {own.names or own.values}, and the data's are "
                f"{data.labels.values}. Rename the data's with --label-map, or fit a teacher to "
                "them with teacher=encoder:NAME."
            )

    def probabilities(self, texts: list[str]) -> Array:
        model = self._model
        return cached_answers(model.fingerprint, texts, model.bulk_scores)[:, self._columns]


class EncoderTeacher:
    """`encoder:NAME`: a logistic regression on a sentence encoder's mean token vector."""

    def __init__(self, name: str, data: TrainingData) -> None:
        encoder, self._tokenizer = load_pretrained(name)
        if self._tokenizer.pad_token is None or encoder.config.is_encoder_decoder:
            raise InputError(
                f"'{name}' is not a sentence encoder. Give the teacher one such as "
                "encoder:sentence-transformers/all-MiniLM-L6-v2."
            )
        encoder.pooler = None  # It is not used, and starts at random if the files lack it.
        self._limit = token_limit(encoder, self._tokenizer)
        self._fingerprint = fingerprint(
            [weights_fingerprint(encoder), tokenizer_fingerprint(self._tokenizer), self._limit]
        )
        moved(encoder, str(data.device))
        self._encoder = encoder
        self._at_once = TokenLimit(sys.maxsize)
        vectors = self._vectors(data.train.texts)
        with threadpool_limits(1):  # The same teacher, whatever the number of threads.
            self._head = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
            self._head.fit(vectors, data.train.classes)

    def probabilities(self, texts: list[str]) -> Array:
        with threadpool_limits(1, "blas"):
            return self._head.predict_proba(self._vectors(texts)).astype(np.float32)

    def _vectors(self, texts: list[str]) -> Array:
        return cached_answers(self._fingerprint, texts, self._encode)

    def _encode(self, texts: list[str]) -> Array:
        starts = range(0, len(texts), _ENCODER_BATCH)
        return np.concatenate([self._of_batch(texts[at : at + _ENCODER_BATCH]) for at in starts])

    @torch.no_grad()
    def _of_batch(self, texts: list[str]) -> Array:
        batch = self._tokenizer(
            list(map(encodable, texts)),
            padding=True,
            truncation=self._limit is not None,
            max_length=self._limit,
            return_tensors="pt",
        )

        def vectors(part: Array) -> Array:
            inputs = {key: rows[part].to(self._encoder.device) for key, rows in batch.items()}
            with OneDNNLinear():
                tokens = self._encoder(**inputs).last_hidden_state
            total = (tokens * inputs["attention_mask"][..., None]).sum(1)
            return torch.nn.functional.normalize(total).cpu().numpy()

        return self._at_once.rows(list(map(len, batch["input_ids"])), vectors)


_TEACHERS: dict[str, type[ClassifierTeacher | EncoderTeacher]] = {
    "hf": ClassifierTeacher,
    "encoder": EncoderTeacher,
}


def ask_teacher(name: str, texts: list[str], data: TrainingData) -> tuple[Array, dict[str, Any]]:
    """The teacher's probabilities [texts, classes], and what a model's folder says about it."""
    kind, _, source = name.partition(":")
    teacher = _TEACHERS[kind](source, data)
    accuracy = None
    if data.held_out.texts:
        predicted = teacher.probabilities(data.held_out.texts).argmax(axis=1)
        accuracy = float(np.mean(predicted == data.held_out.classes))
        note(f"The teacher gets {accuracy:.1%} of the held-out rows right.")
        if accuracy <= 1 / len(data.labels):
            note("Warning: that is no better than chance. Check the order of its classes.")
    note(f"{name} labels {len(texts):,} more texts.")
    described = {"name": with_short_paths(name), "texts": len(texts), "held_out_accuracy": accuracy}
    return teacher.probabilities(texts), described


def with_taught_texts(data: TrainingData, texts: list[str], probabilities: Array) -> TrainingData:
    """The texts follow the training rows, each with the teacher's likeliest class."""
    classes = np.concatenate([data.train.classes, probabilities.argmax(axis=1)])
    train = LabelledTexts(data.train.texts + texts, classes)
    return replace(data, train=train, taught=probabilities)
