"""Messages and progress, all on standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import InputError
from .keywords import for_caller
from .parallel.launchers import own_place

# Terminal controls, lone surrogates, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LOG_LINES = 30
_SHOWS_PROGRESS = ContextVar("shows_progress", default=True)


def printable(text: str, keep: str = "") -> str:
    """`text` as one line, with every character that a terminal would obey spelled as an escape.

    The characters of `keep` stay as they are, for a page in which a line break is harmless.
    """

    def escaped(match: re.Match[str]) -> str:
        character = match.group()
        return character if character in keep else ascii(character)[1:-1]

    return _UNPRINTABLE.sub(escaped, text)


def is_first_process() -> bool:
    """Known before the processes have met. One that is unsure of its place speaks."""
    try:
        return own_place().rank == 0
    except InputError:
        return True


def note(message: str) -> None:
    """Tell the user something in one line, once however many processes run."""
    if is_first_process():
        print(printable(for_caller(message)), file=sys.stderr, flush=True)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    token = _SHOWS_PROGRESS.set(shown)
    try:
        yield
    finally:
        _SHOWS_PROGRESS.reset(token)


def note_progress(message: str) -> None:
    """A `note` that says only how far the work has come."""
    if _SHOWS_PROGRESS.get():
        note(message)


def duration(seconds: float) -> str:
    """A time as a person would say it."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} hours"


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on a terminal, or an occasional line in a log."""
    if _SHOWS_PROGRESS.get() and sys.stderr.isatty() and is_first_process():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(printable(title)), total=total or None, completed=done)
            yield lambda count: bar.advance(task, count)
        return

    last_line = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last_line
        done += count
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            note_progress(f"{title}: {done:,} of {total:,}")

    yield advance
