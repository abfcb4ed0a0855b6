"""Loading from Hugging Face, with messages that say what to do when that fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError, brief


@contextmanager
def _loading(name: str, instead: str) -> Iterator[Any]:
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except (OSError, ValueError, KeyError, ImportError, RuntimeError) as error:
        raise InputError(
            f"Could not load the Hugging Face model '{name}' ({brief(error)}). Check the name and "
            f"the network, or give a local folder that holds the model{instead}."
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_pretrained(name: str, *, classifier: bool = False, instead: str = "") -> tuple[Any, Any]:
    """A model in evaluation mode, and its tokenizer. No code of the model's own is run."""
    with _loading(name, instead) as hub:
        kind = hub.AutoModelForSequenceClassification if classifier else hub.AutoModel
        model, found = kind.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
        tokenizer = hub.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if classifier and found["missing_keys"]:
        raise InputError(
            f"'{name}' has no trained classification layer, so its answers would be random. "
            "Give a model that was fine-tuned for text classification."
        )
    return model.float().eval(), tokenizer


def piece_means(name: str, words: Sequence[str]) -> Array:
    """For each word, the mean of a model's input embeddings over the word's pieces."""
    model, tokenizer = load_pretrained(name, instead=", or use --vectors random")
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return mean_rows(model.get_input_embeddings().weight.detach().numpy(), pieces)


def mean_rows(matrix: Array, groups: Sequence[Sequence[int]]) -> Array:
    means = np.zeros((len(groups), matrix.shape[1]), np.float32)
    for index, rows in enumerate(groups):
        if rows:
            means[index] = matrix[rows[0]] if len(rows) == 1 else matrix[list(rows)].mean(axis=0)
    return means


def longest_input(config: Any) -> int:
    """How many tokens an encoder takes. RoBERTa reserves two of its positions."""
    positions = getattr(config, "max_position_embeddings", 512)
    return positions - 2 if "roberta" in config.model_type else positions


def encodable(text: str) -> str:
    """Tokenizers refuse the lone surrogates that JSON can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
