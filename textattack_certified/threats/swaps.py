"""Which words differ between a text and a changed copy of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .words import Splitter, substitute


@dataclass(frozen=True)
class Swap:
    """The word `old`, at characters `start` to `stop` of the original text, became `new`."""

    start: int
    stop: int
    old: str
    new: str


def swaps_between(original: str, changed: str, words: Splitter) -> list[Swap] | None:
    """The words that differ, or None if anything but words differs."""
    spans = words.spans(original)
    new_words = words.split(changed)
    if len(spans) != len(new_words):
        return None
    if substitute(original, spans, dict(enumerate(new_words))) != changed:
        return None
    return [
        Swap(start, stop, original[start:stop], new)
        for (start, stop), new in zip(spans, new_words, strict=True)
        if original[start:stop] != new
    ]


def fewest_swaps(
    original: str, changed: str, words: Splitter, candidates: Callable[[str], Iterable[str]]
) -> list[Swap] | None:
    """The fewest swaps of words for their candidates that make `changed`, or None if none do.

    Unlike `swaps_between`, it follows a candidate that brings marks with it, as `Dr.` does.
    """
    # For each length of a start of `changed`, the fewest swaps that write that start.
    reached: dict[int, tuple[Swap, ...]] = {0: ()}
    end = 0
    for start, stop in words.spans(original):
        gap = original[end:start]
        old = original[start:stop]
        extended: dict[int, tuple[Swap, ...]] = {}
        for length, swaps in reached.items():
            for new in (old, *candidates(old)):
                if changed.startswith(gap + new, length):
                    longer = swaps if new == old else (*swaps, Swap(start, stop, old, new))
                    new_length = length + len(gap) + len(new)
                    extended[new_length] = min(extended.get(new_length, longer), longer, key=len)
        reached = extended
        end = stop
    tail = original[end:]
    found = reached.get(len(changed) - len(tail)) if changed.endswith(tail) else None
    return None if found is None else list(found)
