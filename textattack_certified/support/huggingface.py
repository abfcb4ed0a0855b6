"""Loading and inspecting Hugging Face models, with messages that say what to do when that fails."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .arrays import Array
from .downloads import model_cache
from .errors import InputError, brief
from .files import fingerprint, sha256

# How the class names of other heads end, and what such a model is.
_OTHER_HEADS = {
    "ForTokenClassification": "a tagger, which labels each token",
    "ForQuestionAnswering": "a question-answering model",
    "ForMultipleChoice": "a multiple-choice model",
}
# Where configurations state their number of positions. XLNet's is -1, for no limit.
_POSITION_KEYS = ("max_position_embeddings", "max_seq_len", "max_encoder_position_embeddings")
# What models call the table that has a row for each position. MPT builds its own in each call.
_POSITION_TABLES = (
    "position_embeddings",
    "embed_positions",
    "positions_embed",
    "pos_encoding",
    "wpe",
)
# A tokenizer without a limit has a model_max_length of 1e30.
_NO_LIMIT = 10**9
_LOG_IN = (
    " If it is gated or private, ask for access on its page, and log in with `hf auth login` or "
    "set HF_TOKEN."
)


@contextmanager
def _loading(problem: str, remedy: str) -> Iterator[Any]:
    """Yield `transformers` with its warnings off, and turn its errors into ours."""
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except InputError:
        raise
    except Exception as error:  # Missing or damaged files raise many kinds, and plain ones too.
        raise InputError(f"{problem} ({brief(error)}). {remedy}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)


class Source:
    """A model's files: a local folder, or `NAME` or `NAME@REVISION` on the Hugging Face Hub.

    `instead` ends the advice that is given if loading fails.

    Attributes:
        options: For each `from_pretrained`. They let no code of the model's own run.
        commit: The one that the files come from, once `file` has fetched one from the Hub.
    """

    def __init__(self, name: str, instead: str = "") -> None:
        self.is_local = os.path.exists(name)
        self.name, _, revision = (name, "", "") if self.is_local else name.partition("@")
        self.options: dict[str, Any] = {"revision": revision or None}
        self.options |= {"trust_remote_code": False, "cache_dir": model_cache(self.name)}
        self.commit: str | None = None
        self._given = name
        self._instead = instead

    def loading(self) -> AbstractContextManager[Any]:
        remedy = "Check the name and the network, or give a local folder that holds the model"
        remedy += f"{self._instead}.{'' if self.is_local else _LOG_IN}"
        return _loading(f"Could not load the Hugging Face model '{self._given}'", remedy)

    def file(self, name: str) -> str | None:
        """Its path, if there is one. All later files come from the same commit as this."""
        with self.loading() as hub:
            options = self.options | {"_raise_exceptions_for_missing_entries": False}
            path = hub.utils.cached_file(self.name, name, **options)
        if path and not self.is_local:
            self.commit = self.options["revision"] = Path(path).parent.name
        return path

    def config(self) -> Any:
        with self.loading() as hub:
            return hub.AutoConfig.from_pretrained(self.name, **self.options)

    def tokenizer(self) -> Any:
        problem = f"'{self._given}' has no tokenizer that can be loaded"
        remedy = (
            f"Save the model's tokenizer beside it, with tokenizer.save_pretrained{self._instead}."
        )
        with _loading(problem, remedy) as hub:
            return hub.AutoTokenizer.from_pretrained(self.name, **self.options)


def load_pretrained(name: str, *, instead: str = "") -> tuple[Any, Any]:
    """A float32 encoder in evaluation mode, and its tokenizer. See `Source` for the arguments."""
    source = Source(name, instead)
    with source.loading() as hub:
        model = hub.AutoModel.from_pretrained(source.name, **source.options)
    return model.float().eval(), source.tokenizer()


def check_is_classifier(config: Any, name: str, architectures: Sequence[str]) -> None:
    """Refuse a model that is known not to score classes for a whole text."""
    remedy = "Give a model that chooses one class for each text"
    for architecture in architectures:
        for ending, what in _OTHER_HEADS.items():
            if architecture.endswith(ending):
                raise InputError(f"{name} is {what}. {remedy}.")
    if config.problem_type == "regression":
        raise InputError(
            f"{name} is a regression: it predicts a number, not a class. "
            f"{remedy}, or a Python function that turns the number into scores."
        )


def is_multi_label(config: Any) -> bool:
    return config.problem_type == "multi_label_classification" and config.num_labels > 1


def inherits(instance: Any, class_name: str) -> bool:
    """`isinstance` for a class of `transformers`, without the seconds that importing it takes."""
    return any(
        base.__name__ == class_name and base.__module__.startswith("transformers.")
        for base in type(instance).__mro__
    )


def is_transformers_model(model: Any) -> bool:
    """Adapters and compiled models are of other classes, but pass on their model's `config`."""
    config = getattr(model, "config", None)
    return inherits(config, "PretrainedConfig") and hasattr(model, "modules")


def token_limit(model: Any, tokenizer: Any = None) -> int | None:
    """The most tokens that the model, and the tokenizer if given, allow. None is no limit."""
    limits = [] if tokenizer is None else [tokenizer.model_max_length]
    config = model.config.get_text_config()
    for key in _POSITION_KEYS:
        if positions := getattr(config, key, None):
            limits.append(positions - _reserved_positions(model))
    return min((int(limit) for limit in limits if 0 < limit < _NO_LIMIT), default=None)


def position_limit(model: Any) -> int | None:
    """The most tokens that the model can take at all. None if it computes its positions.

    A pipeline reads past the length that a tokenizer or a configuration merely declares.
    """
    if hasattr(model, "max_tokens"):  # An ONNX graph shows no tables.
        return model.max_tokens
    parts = chain(model.named_modules(), model.named_buffers())
    has_table = any(name.rpartition(".")[2] in _POSITION_TABLES for name, _ in parts)
    return token_limit(model) if has_table or model.config.model_type == "mpt" else None


def _reserved_positions(model: Any) -> int:
    """RoBERTa and its relatives number their positions from just after the padding index."""
    for name, module in model.named_modules():
        padding_index = getattr(module, "padding_idx", None)
        if name.endswith("embeddings.position_embeddings") and padding_index is not None:
            return padding_index + 1
    return 0


def tokenizer_fingerprint(tokenizer: Any) -> str:
    """A digest of the files from which the tokenizer could be loaded again."""
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = {path.name: sha256(path) for path in Path(folder).rglob("*") if path.is_file()}
    return fingerprint([type(tokenizer).__name__, tokenizer.truncation_side, files])


def piece_means(name: str, words: Sequence[str]) -> Array:
    """For each word, the mean of a model's input embeddings over the word's pieces."""
    model, tokenizer = load_pretrained(name, instead=", or use --vectors random")
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return mean_rows(model.get_input_embeddings().weight.detach().numpy(), pieces)


def mean_rows(matrix: Array, groups: Sequence[Sequence[int]]) -> Array:
    """The mean of each group of rows, and zeros for an empty group."""
    means = np.zeros((len(groups), matrix.shape[1]), np.float32)
    for index, rows in enumerate(groups):
        if len(rows) == 1:
            means[index] = matrix[rows[0]]
        elif rows:
            means[index] = matrix[list(rows)].mean(axis=0)
    return means


def encodable(text: str) -> str:
    """`text` without the lone surrogates that JSON can hold and tokenizers refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()
