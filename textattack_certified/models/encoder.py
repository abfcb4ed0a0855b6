"""An unmodified Hugging Face encoder under UniT's head, fed through `inputs_embeds`."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ..support.arrays import Array
from ..support.errors import InputError
from ..support.huggingface import encodable, load_pretrained, longest_input
from ..support.processes import processes
from .base import Parts

_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
_TOKENIZER_FILE = "tokenizer.json"
TOKENS_AT_ONCE = 4096


class Encoder(nn.Module):
    """z = ReLU(linear(pooled output)), and `head` maps z to logits.

    The input vectors live in `embedding`, outside the transformer, where rows can be added for
    whole words and trained sparsely.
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
        transformer.set_input_embeddings(nn.Embedding(1, size).requires_grad_(False))
        self.transformer, self.pooling, self.max_length = transformer, pooling, max_length
        self.dense, self.head = nn.Linear(size, size), nn.Linear(size, classes)
        self.register_buffer("embedding", embedding)
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.first, self.last = tokenizer.encode("").ids

    @classmethod
    def pretrained(
        cls, name: str, classes: int, pooling: str, max_length: int, dropout: float
    ) -> "Encoder":
        transformer, tokenizer = load_pretrained(name)
        if transformer.config.model_type not in _FAMILIES or not tokenizer.is_fast:
            raise InputError(
                f"The encoder '{name}' is a {transformer.config.model_type} model. "
                "Give a BERT, a DistilBERT or a RoBERTa."
            )
        config = transformer.config.to_dict()
        config |= {key: dropout for key, value in config.items() if "dropout" in key and value}
        rebuilt = _transformer(config)  # Attention takes its dropout from the configuration.
        rebuilt.load_state_dict(transformer.state_dict())
        embedding = transformer.get_input_embeddings().weight.detach()
        longest = min(max_length, longest_input(transformer.config))
        return cls(rebuilt, tokenizer.backend_tokenizer, embedding, classes, pooling, longest)

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer.encode_batch(
            [encodable(t) for t in texts], add_special_tokens=False
        )
        return [encoding.ids for encoding in encoded]

    def framed(self, rows: Sequence[int]) -> Array:
        """Rows cut to the encoder's length, between its two special tokens."""
        return np.array([self.first, *rows[: self.max_length - 2], self.last], np.int32)

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        """z, for vectors [texts, tokens, size]. `mask` is False at padding."""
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
        with torch.random.fork_rng(devices=[]):
            encoder = cls(
                _transformer(settings["encoder"]),
                tokenizer,
                state["embedding"],
                classes,
                settings["pooling"],
                settings["max_length"],
            )
        encoder.load_state_dict({name: state[name] for name in encoder.state_dict()})
        return encoder.to(processes().device).eval()


def _transformer(config: dict[str, Any]) -> Any:
    from transformers import AutoConfig, AutoModel

    if config["model_type"] not in _FAMILIES:
        raise ValueError(f"the encoder's type is {config['model_type']}")
    # Keys such as these can make transformers fetch and run code.
    safe = {
        k: v
        for k, v in config.items()
        if k[0] != "_" and "implementation" not in k and k != "auto_map"
    }
    return AutoModel.from_config(AutoConfig.for_model(**safe), trust_remote_code=False).float()


def padded(texts: Sequence[Array], device: torch.device) -> tuple[Tensor, Tensor]:
    """Rows of unequal length as one matrix, and its mask."""
    lengths = np.array([len(text) for text in texts])
    mask = np.arange(lengths.max()) < lengths[:, None]
    matrix = np.zeros(mask.shape, np.int64)
    matrix[mask] = np.concatenate(texts)
    return torch.as_tensor(matrix, device=device), torch.as_tensor(mask, device=device)
