"""How many of a long text's words a model never reads."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..support.huggingface import encodable
from ..threats.words import splitter


def words_past_the_cut(text: str, read: Callable[[str], object], side: str = "right") -> int:
    """How many words can be taken from that side of the text before the model reads another.

    >>> words_past_the_cut("a good long film", lambda text: text[:8])
    1
    """
    spans = splitter().spans(text)
    whole = read(text)

    def is_noticed(count: int) -> bool:
        rest = text[: spans[-count][0]] if side == "right" else text[spans[count - 1][1] :]
        return read(rest) != whole

    return bisect_left(range(1, len(spans) + 1), True, key=is_noticed)


def words_cut_by_tokenizer(texts: Sequence[str], tokenizer: Any, options: dict[str, Any]) -> int:
    """The same for a Hugging Face tokenizer that is called with a text or a pair, and `options`."""
    texts = list(map(encodable, texts))

    def read(place: int, text: str) -> list[int]:
        return tokenizer(*texts[:place], text, *texts[place + 1 :], **options)["input_ids"]

    if not options or len(tokenizer(*texts, verbose=False)["input_ids"]) <= len(read(0, texts[0])):
        return 0
    side = tokenizer.truncation_side
    return sum(words_past_the_cut(text, partial(read, at), side) for at, text in enumerate(texts))
