"""An unmodified Hugging Face encoder under UniT's head, fed through `inputs_embeds`."""

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..models.devices import OneDNNLinear
from ..models.storage import Parts
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError
from ..support.huggingface import encodable, load_pretrained, token_limit
from ..training.generators import OwnGenerator

_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
_TOKENIZER_FILE = "tokenizer.json"
_SPECIAL_TOKENS = 2  # One before each text and one after it, such as [CLS] and [SEP].
_SHORT_TEXT = 64  # In tokens.


class Encoder(nn.Module):
    """z = ReLU(linear(pooled output)), and `head` maps z to logits.

    The input embeddings are kept in `embedding`, outside the transformer, so that rows can be
    added for whole words and a training step can update only the rows that it read.
    """

    embedding: Tensor

    def __init__(
        self,
        transformer: Any,
        tokenizer: Tokenizer,
        embedding: Tensor,
        classes: int,
        pooling: str,
        max_length: int,
    ) -> None:
        super().__init__()
        size = transformer.config.hidden_size
        unused_embedding = nn.Embedding(1, size).requires_grad_(False)
        transformer.set_input_embeddings(unused_embedding)
        self.transformer = transformer
        self.pooling = pooling
        self.max_length = max_length
        self.max_text_tokens = max_length - _SPECIAL_TOKENS
        self.dense = nn.Linear(size, size)
        self.head = nn.Linear(size, classes)
        self.register_buffer("embedding", embedding)
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._start_token, self._end_token = tokenizer.encode("").ids

    @classmethod
    def pretrained(
        cls, name: str, classes: int, pooling: str, max_length: int, dropout: float
    ) -> "Encoder":
        """A Hugging Face encoder under a new, untrained head."""
        transformer, tokenizer = load_pretrained(name)
        if transformer.config.model_type not in _FAMILIES or not tokenizer.is_fast:
            raise InputError(
                f"The encoder '{name}' is a {transformer.config.model_type} model. "
                "Give a BERT, a DistilBERT or a RoBERTa."
            )
        # Attention reads its dropout rate when it is built, so the transformer is built again.
        config = transformer.config.to_dict()
        for key, rate in config.items():
            if "dropout" in key and isinstance(rate, int | float):
                config[key] = dropout
        rebuilt = _transformer(config)
        rebuilt.load_state_dict(transformer.state_dict())
        embedding = transformer.get_input_embeddings().weight.detach()
        longest = min(max_length, token_limit(transformer) or max_length)
        if longest < max_length:
            note(f"{name} reads at most {longest:,} tokens, so that is its max_length.")
        return cls(rebuilt, tokenizer.backend_tokenizer, embedding, classes, pooling, longest)

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text's word pieces, without special tokens and without a cut."""
        readable = [encodable(text) for text in texts]
        encoded = self.tokenizer.encode_batch(readable, add_special_tokens=False)
        return [encoding.ids for encoding in encoded]

    def with_special_tokens(self, ids: Sequence[int]) -> Array:
        """Token ids cut to the encoder's length, between its two special tokens."""
        kept = ids[: self.max_text_tokens]
        return np.array([self._start_token, *kept, self._end_token], np.int32)

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        """z, for vectors [texts, tokens, size]. `mask` is False at padding."""
        with _quickest_kernels(vectors):
            output = self.transformer(inputs_embeds=vectors, attention_mask=mask)
        states = output.last_hidden_state
        if self.pooling == "first":
            pooled = output.get("pooler_output", states[:, 0])
        elif mask is None:
            pooled = states.mean(1)
        else:
            pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return torch.relu(self.dense(pooled))

    def parts(self) -> Parts:
        config = self.transformer.config.to_dict()
        config.pop("_name_or_path", None)
        config = {key: value for key, value in config.items() if not os.path.isabs(str(value))}
        settings = {
            "encoder": json.loads(json.dumps(config, default=str)),
            "pooling": self.pooling,
            "max_length": self.max_length,
        }
        tensors = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        return Parts(settings, tensors, {_TOKENIZER_FILE: json.loads(self.tokenizer.to_str())})

    @classmethod
    def assemble(cls, parts: Parts, classes: int) -> "Encoder":
        settings = parts.settings
        state = {name: torch.from_numpy(array) for name, array in parts.tensors.items()}
        tokenizer = Tokenizer.from_str(json.dumps(parts.files[_TOKENIZER_FILE]))
        # Building the layers draws random weights, which must not advance the user's generator.
        with OwnGenerator():
            encoder = cls(
                _transformer(settings["encoder"]),
                tokenizer,
                state["embedding"],
                classes,
                settings["pooling"],
                settings["max_length"],
            )
        encoder.load_state_dict({name: state[name] for name in encoder.state_dict()})
        return encoder.eval()


def _quickest_kernels(vectors: Tensor) -> AbstractContextManager[Any]:
    """Where torch's own choice of kernel is a slow one on a CPU, another for the same result."""
    if not vectors.is_cpu:
        return nullcontext()
    if not torch.is_autocast_enabled("cpu"):
        return nullcontext() if torch.is_grad_enabled() else OneDNNLinear()
    # In bfloat16, fused attention has a fixed cost for each head of each text. On sentences, that
    # makes its backward pass six times as slow as plain attention's.
    return sdpa_kernel(SDPBackend.MATH) if vectors.shape[1] <= _SHORT_TEXT else nullcontext()


def _transformer(config: dict[str, Any]) -> Any:
    """A transformer with random weights, from a configuration that may come from a stranger."""
    from transformers import AutoConfig, AutoModel

    if config["model_type"] not in _FAMILIES:
        raise ValueError(f"the encoder's type is {config['model_type']}")
    safe = {key: value for key, value in config.items() if not _can_run_code(key)}
    return AutoModel.from_config(AutoConfig.for_model(**safe), trust_remote_code=False).float()


def _can_run_code(key: str) -> bool:
    """Whether this key of a configuration could make `transformers` fetch code and run it."""
    return key.startswith("_") or "implementation" in key or key == "auto_map"


def padded(texts: Sequence[Array], device: torch.device) -> tuple[Tensor, Tensor]:
    """Texts' token ids as one matrix, and a mask that is False at padding."""
    lengths = np.array([len(text) for text in texts])
    mask = np.arange(lengths.max()) < lengths[:, None]
    matrix = np.zeros(mask.shape, np.int64)
    matrix[mask] = np.concatenate(texts)
    return torch.as_tensor(matrix, device=device), torch.as_tensor(mask, device=device)
