"""From whatever a user passes as a model, if it is not one of ours, to a classifier."""

import os
from typing import Any

from ..support.errors import InputError
from ..support.huggingface import inherits, is_transformers_model
from .huggingface.classifier import HuggingFaceClassifier
from .huggingface.pipeline import PipelineClassifier
from .model import BlackBox
from .wrapped import WrappedClassifier


def external_classifier(model: Any, labels: Any = None, pairs: bool = False) -> BlackBox:
    """`labels` names the classes of a model that has no names. `pairs` probes it with pairs."""
    if isinstance(model, str | os.PathLike):
        return HuggingFaceClassifier.load(str(model).removeprefix("hf:"), labels)
    if inherits(model, "Pipeline"):
        return PipelineClassifier(model, labels)
    if isinstance(model, tuple | list) and len(model) == 2:
        return HuggingFaceClassifier.of_pair(*_model_and_tokenizer(*model), labels)
    return WrappedClassifier(model, labels, pairs)


def _model_and_tokenizer(first: Any, second: Any) -> tuple[Any, Any]:
    """A pair in either order."""
    for model, tokenizer in ((first, second), (second, first)):
        if is_transformers_model(model) and inherits(tokenizer, "PreTrainedTokenizerBase"):
            return model, tokenizer
    raise InputError(
        f"A pair must be a transformers model and its tokenizer, not a {type(first).__name__} and "
        f"a {type(second).__name__}. For others, pass a function from a list of texts to scores."
    )
