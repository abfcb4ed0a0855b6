"""Our models as TextAttack sees them."""

from collections.abc import Sequence
from typing import Any

import torch
from textattack.models.wrappers import ModelWrapper

from ..models.base import Classifier
from ..support.pairs import Pair

Input = str | tuple[str, ...]


class Wrapper(ModelWrapper):
    """Scores are float64 probabilities, which neither saturate nor get a second softmax."""

    passes_texts_unchanged = True  # For `own_classifier`, which no subclass can satisfy.
    max_length = 1024  # The words that TextAttack's a2t ranks. This is its own upper limit.

    def __init__(self, model: Classifier) -> None:
        self.model = model

    def __call__(self, text_input_list: Sequence[Input], **kwargs: Any) -> torch.Tensor:
        model = self.model
        if model.given.external and not all(isinstance(text, str) for text in text_input_list):
            scores = model.for_pairs().scores([Pair.of(*texts) for texts in text_input_list])
        else:
            scores = model.scores([self._one(text) for text in text_input_list])
        return torch.from_numpy(scores)

    def get_grad(self, text_input: Input) -> dict[str, Any]:
        ids, gradient = self.model.gradient(self._one(text_input))
        return {"ids": ids.tolist(), "gradient": gradient}

    def _tokenize(self, inputs: Sequence[Input]) -> list[list[str]]:
        return [self.model.tokens(self._one(text)) for text in inputs]

    def _one(self, text: Input) -> str:
        """TextAttack gives several columns as a tuple. A model of ours reads them joined."""
        return text if isinstance(text, str) else "\n".join(text)
