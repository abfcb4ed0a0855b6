"""Undoing hidden characters. Two texts with one normal form look the same to a reader."""

import re
from collections.abc import Iterator
from typing import Any

BACKSPACES = "\b\x7f"
# The controls of bidirectional text that open a run, and those that close one.
_RIGHT_TO_LEFT_OVERRIDE = "\u202e"
_OPENERS = "\u202a\u202b\u202d\u202e\u2066\u2067\u2068"
_CLOSERS = "\u202c\u2069"
_CONTROLS = re.compile(f"[{_OPENERS}{_CLOSERS}]")
# The tag character for each printable ASCII character lies this much further on.
TAGS = 0xE0000
# Variation selector n + 1 can carry the byte n. The selectors from 17 on start at U+E0100.
SELECTORS = 0xE0100 - 16
# A character takes one selector. A run of those that stand for printable ASCII is a message.
_MESSAGE_IN_SELECTORS = re.compile("[\U000e0110-\U000e016e]{4,}")
_PRINTABLE_SELECTORS = re.compile("[\U000e0110-\U000e016e]")


class Normaliser:
    """Calling it gives a text's normal form.

    Attributes:
        content: What a folder stores: `invisible` has ranges of code points, and `plain` has what
            each look-alike stands for.
    """

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content
        self._plain = str.maketrans(content["plain"])
        invisible = (chr(code) for pair in content["invisible"] for code in range(*pair))
        dropped = _PRINTABLE_SELECTORS.sub("", _CONTROLS.sub("", "".join(invisible)))
        self._invisible = str.maketrans("", "", dropped)

    def __call__(self, text: str) -> str:
        text = _MESSAGE_IN_SELECTORS.sub(_decoded, text.translate(self._invisible))
        return rendered(_PRINTABLE_SELECTORS.sub("", text)).translate(self._plain)


def _decoded(message: re.Match[str]) -> str:
    return "".join(chr(ord(selector) - SELECTORS) for selector in message[0])


def rendered(text: str) -> str:
    """The text with its backspaces and overrides carried out, and without their controls.

    >>> rendered("fx\\bree \\u202eezirp\\u202c")
    'free prize'
    """
    if _RIGHT_TO_LEFT_OVERRIDE not in text:
        return _erased(_CONTROLS.sub("", text))
    if "\u202c" not in text:  # An override that nothing closes ends with its line.
        return "\n".join(_reordered(_erased(line)) for line in text.split("\n"))
    return _reordered(_erased(text))


def _erased(text: str) -> str:
    if not any(map(text.__contains__, BACKSPACES)):
        return text
    kept: list[str] = []
    for character in text:
        if character not in BACKSPACES:
            kept.append(character)
        elif kept:
            kept.pop()
    return "".join(kept)


def _reordered(text: str) -> str:
    """An override reverses what its run holds, and a run inside it moves as a whole.

    Unicode's algorithm would also turn Arabic and Hebrew round, which a model reads as they are.
    """
    whole: list[Any] = []
    open_runs = [("", whole)]
    reversed_runs = []
    for character in text:
        if character in _OPENERS:
            run: list[Any] = []
            open_runs[-1][1].append(run)
            open_runs.append((character, run))
            if character == _RIGHT_TO_LEFT_OVERRIDE:
                reversed_runs.append(run)
        elif character not in _CLOSERS:
            open_runs[-1][1].append(character)
        elif len(open_runs) > 1:
            open_runs.pop()
    for run in reversed_runs:
        run.reverse()
    return "".join(_flattened(whole))


def _flattened(run: list[Any]) -> Iterator[str]:
    """Without recursion, since an attacker chooses the depth."""
    waiting = [run]
    while waiting:
        part = waiting.pop()
        if isinstance(part, str):
            yield part
        else:
            waiting += reversed(part)
