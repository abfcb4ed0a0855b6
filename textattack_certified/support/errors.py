"""The errors that users see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the remedy."""


class SoundnessError(RuntimeError):
    """An attack broke a certified text from inside the threat model."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a misspelt one."""
    match = difflib.get_close_matches(name, sorted(valid), n=1, cutoff=0.0)
    return f"The nearest valid name is '{match[0]}'." if match else ""


def brief(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__


def excerpt(value: object, limit: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return f"'{text}'" if len(text) <= limit else f"'{text[:limit]}...'"
