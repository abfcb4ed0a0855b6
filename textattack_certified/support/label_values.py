"""The values that a label can have."""

import re

Label = bool | int | float | str

_WHOLE_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})([.,]0{1,2}|\.0*)?([eE]\+?00?)?")


def whole_number(text: str) -> int | None:
    """The integer that `1`, `+1`, `1.0`, `1,0` or `1e+00` spells. Codes such as `007` stay text."""
    text = text.strip().replace("\u2212", "-")
    return int(re.split("[.,eE]", text)[0]) if _WHOLE_NUMBER.fullmatch(text) else None
