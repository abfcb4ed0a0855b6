"""Messages are written with the command line's flags. In Python they name the keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_SWITCHES = ("by-data", "by-threat", "fewest", "normalise", "overwrite", "skip-phrases")
# After a flag, these words go on with the sentence. Any other is the flag's value.
_PROSE = (
    "a|allows|alone|and|are|both|cannot|does|for|has|holds|if|is|names|needs|of|one|or|renames|"
    "runs|takes|that|the|to"
)
_QUOTED = r"`[^`]*`|(?<!\w)'[^']*'(?!\w)|textattack-certified \w+ [^.()]*--[^.()]*"
_VALUE = rf"""(?!(?:{_PROSE})\b(?!=))(?:'[^']*'|"[^"]*"|[^\s()]*[^\s.,;:()])"""
_FLAG = re.compile(
    rf"{_QUOTED}|(?<![^\s(])--(?:(?P<switch>{'|'.join(_SWITCHES)})"
    rf"|(?P<name>[a-z][a-z-]*)(?:[ =](?!--)(?P<value>{_VALUE}))?)"
)


@contextmanager
def on_command_line() -> Iterator[None]:
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def for_caller(message: str) -> str:
    """Quoted text and whole commands stay as they are.

    >>> for_caller("Add --bound exhaustive --max-swaps 1, or --fewest. --budget is for '--x'.")
    'Add bound="exhaustive" max_swaps=1, or fewest=True. budget= is for \\'--x\\'.'
    """
    return message if _ON_COMMAND_LINE.get() else _FLAG.sub(_as_keyword, message)


def _as_keyword(match: re.Match[str]) -> str:
    if match["switch"]:
        return match["switch"].replace("-", "_") + "=True"
    if not match["name"]:
        return match[0]
    value = match["value"] or ""
    if match["name"] == "set":
        return value.replace("=true", "=True")
    if value and not value.isdigit() and value[0] not in "'\"":
        value = f'"{value}"'
    return f"{match['name'].replace('-', '_')}={value}"
