"""A `transformers` pipeline."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...models.cuts import words_cut_by_tokenizer
from ...models.devices import OneDNNLinear, moved
from ...models.precision import full_precision
from ...models.token_limit import TOKENS_AT_ONCE, TokenLimit
from ...support.arrays import Array
from ...support.console import note
from ...support.errors import InputError, brief, excerpt, is_out_of_memory
from ...support.huggingface import (
    check_is_classifier,
    encodable,
    inherits,
    is_multi_label,
    position_limit,
)
from ...support.limits import MAX_TEXT_CHARACTERS
from ...support.pairs import texts_of
from ..identity import LiveIdentity
from ..model import BlackBox, as_probabilities, logit_as_two_classes
from .shared import CPU_BATCH, batches, keys_of, labels_of, output_names, readable_words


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
        named = labels_of(model.config, labels)
        super().__init__(named, f"{name} pipeline", LiveIdentity(pipeline))
        self._pipeline = pipeline
        self._outputs = output_names(model.config)
        self._options: dict[str, Any] = {"top_k": None}
        self.is_multi_label = self.scores_each_label = is_multi_label(model.config)
        self.gives_logits = self.is_multi_label or len(self._outputs) == 1
        if self.gives_logits:
            self._options["function_to_apply"] = "none"  # The logit, and not its sigmoid.

        self._is_stock = type(pipeline).__module__.startswith("transformers.")
        self._positions = position_limit(model) if self._is_stock else None
        self._met_long_text = False
        self._limit = TokenLimit(TOKENS_AT_ONCE)
        # It cuts a text only if it was made to.
        self._tokenizer_options = pipeline._preprocess_params
        if self._is_stock and self._tokenizer_options.get("truncation") is True:
            limit = self._tokenizer_options.get("max_length") or pipeline.tokenizer.model_max_length
            self.max_words = readable_words(pipeline.tokenizer, min(limit, MAX_TEXT_CHARACTERS))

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
            for batch in batches(pipeline.model.config, token_ids, CPU_BATCH):
                own = [encodable(texts[index]) for index in batch]
                scores[batch] = self._limit.of_batch(own, len(token_ids[batch[0]]), self._call)
        return as_probabilities(logit_as_two_classes(scores) if scores.shape[1] == 1 else scores)

    def input_keys(self, texts: Sequence[str]) -> Sequence[str]:
        return keys_of(self._encode(texts)) if self._is_stock else texts

    def move_to(self, device: str) -> None:
        self._pipeline.device = moved(self._pipeline.model, device)

    def unread_words(self, text: str) -> int:
        texts = self._texts_in(text)
        return words_cut_by_tokenizer(texts, self._pipeline.tokenizer, self._tokenizer_options)

    def _encode(self, texts: Sequence[str]) -> Any:
        """Each text by itself, as a stock pipeline does it."""
        tokenize = partial(self._pipeline.tokenizer, **self._tokenizer_options | {"verbose": False})
        encoded = [tokenize(*self._texts_in(encodable(text))) for text in texts]
        return {key: [each[key] for each in encoded] for key in encoded[0]}

    def _scores_of(self, text: str) -> list[float]:
        (token_ids,) = self._encode([text])["input_ids"]
        if not self._can_take(token_ids):
            return [np.nan] * len(self._outputs)
        return self._limit.run([len(token_ids)], lambda _: self._call([text])[0])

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
        inputs: list[Any] = texts
        if self._reads_pairs:
            inputs = [
                {"text": first, "text_pair": second} for first, second in map(texts_of, texts)
            ]
        try:
            answers = self._pipeline(inputs, **self._options, **batching)
        except (RuntimeError, IndexError, ValueError) as error:
            if is_out_of_memory(error):
                raise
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
