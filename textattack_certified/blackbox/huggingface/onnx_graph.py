"""A classifier in ONNX, in the form of a `transformers` model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...support.errors import InputError, brief
from ...support.files import sha256
from ...support.huggingface import Source, check_is_classifier, token_limit


class OnnxGraph(torch.nn.Module):
    """It runs one text at a time: a quantised graph scales its numbers by the whole batch's."""

    device = torch.device("cpu")
    max_tokens: int | None = None

    def __init__(self, session: Any, config: Any) -> None:
        super().__init__()
        self.config = config
        self._session = session
        self._types = {each.name: each.type[len("tensor(") : -1] for each in session.get_inputs()}

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        rows = []
        for row in range(len(inputs["input_ids"])):
            try:
                feed = {
                    name: inputs[name][row, None].numpy().astype(kind)
                    for name, kind in self._types.items()
                }
                rows.append(self._session.run([_scores(self._session).name], feed)[0])
            except Exception as error:  # ONNX Runtime's errors have no class in common.
                raise ValueError(brief(error)) from None
        return torch.from_numpy(np.concatenate(rows))


def _scores(session: Any) -> Any:
    outputs = session.get_outputs()
    return next((each for each in outputs if each.name == "logits"), outputs[0])


def load_graph(path: Path, onnx: Any, onnxruntime: Any) -> tuple[OnnxGraph, Any]:
    """With the tokenizer beside it or, as Hugging Face's repositories have it, one folder up."""
    is_nested = path.parent.name == "onnx" and not any(path.parent.glob("tokenizer*"))
    source = Source(str(path.parent.absolute().parent if is_nested else path.parent))
    tokenizer = source.tokenizer()
    with source.loading() as hub:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        tensors = onnx.load(path, load_external_data=False).graph.initializer
        shape = _scores(session).shape
        config = source.config() if source.file("config.json") else hub.PretrainedConfig()
    if len(shape) != 2:
        raise InputError(
            f"{path} does not give one score for each class. Export a model with a head for "
            "sequence classification."
        )
    if isinstance(shape[1], int) and shape[1] != config.num_labels:
        config.num_labels = shape[1]
    check_is_classifier(config, str(path), config.architectures or [])
    # The files stand for the weights in the model's fingerprint. A large graph has more than one.
    others = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
    config.onnx = [sha256(path.parent / name) for name in (path.name, *sorted(others))]
    model = OnnxGraph(session, config)
    model.max_tokens = token_limit(model, tokenizer)
    return model.eval(), tokenizer
