"""What a configuration and a tokenizer say of a classifier's classes and batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...labels import Labels
from ...models.base import needless_labels
from ...models.token_limit import TOKENS_AT_ONCE
from ...support.console import note
from ...support.errors import InputError
from ..model import given_labels

# A larger batch is no quicker on a CPU.
CPU_BATCH = 32


def batches(config: Any, token_ids: Sequence[list[int]], batch_size: int) -> Iterator[list[int]]:
    """The indices of texts that can go through the model together."""
    if getattr(config, "pad_token_id", None) is None:
        batch_size = 1  # Decoders such as GPT-2 then refuse a batch, padded or not.
    # BART and T5 refuse a batch whose texts differ in their number of end tokens.
    end_token: Any = getattr(config, "eos_token_id", None)
    groups = defaultdict(list)
    for index, ids in enumerate(token_ids):
        if ids:
            groups[len(ids), ids.count(end_token)].append(index)
    for (length, _), indices in groups.items():
        size = max(1, min(batch_size, TOKENS_AT_ONCE // length))
        for first in range(0, len(indices), size):
            yield indices[first : first + size]


def keys_of(encoded: Any) -> list[str]:
    """For each text, all that the tokenizer gives the model."""
    return [repr(inputs) for inputs in zip(*encoded.values(), strict=True)]


def output_names(config: Any) -> list[str]:
    return [config.id2label[index] for index in range(config.num_labels)]


def labels_of(config: Any, labels: Any) -> Labels:
    """The classes as the configuration names them or, where it does not, as `labels` does."""
    names = output_names(config)
    has_names = any(name not in (f"LABEL_{i}", str(i)) for i, name in enumerate(names))
    if len(names) == 1:
        names = [f"not {names[0]}", names[0]] if has_names else []
        note(
            "The model has one output. It is read as a logit: the second class above 0, else the "
            "first. If the model is a regression, that split means nothing."
        )
    classes = max(len(names), 2)
    own = Labels(range(classes), names)
    if labels is None:
        return own
    given = given_labels(labels, classes)
    if not has_names:
        return given
    if not _agree(given, own):
        raise needless_labels(names)
    return own


def _agree(given: Labels, own: Labels) -> bool:
    try:
        return [own.index(value) for value in given.values] == list(range(len(own)))
    except InputError:
        return False


def readable_words(tokenizer: Any, max_tokens: int | None) -> int | None:
    """Each word takes a token or more, so a model that keeps a text's start reads no more words."""
    return max_tokens if tokenizer.truncation_side == "right" else None
