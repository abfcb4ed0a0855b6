"""Lines on standard output. Users' text is never read as markup or as terminal controls."""

import json

from rich.console import Console, RenderableType
from rich.text import Text

from ..support.console import is_first_process, printable

# Plain text, or text and its style.
Part = str | tuple[str, str]


def show(content: RenderableType, width: int | None = None) -> None:
    if is_first_process():
        console = Console(highlight=False, width=width)
        console.print(content, soft_wrap=isinstance(content, Text), crop=False)


def styled(*parts: Part) -> Text:
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(words), style) for words, style in pairs))


def line(*parts: Part) -> None:
    """Print one line. A line break inside a part is spelled as an escape."""
    show(styled(*parts))


def json_of(value: object) -> None:
    if is_first_process():
        print(json.dumps(value, indent=1))
