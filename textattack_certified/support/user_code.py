"""Running a user's Python file, which may define a model, data and a threat all at once."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from .errors import InputError, brief
from .interop import import_textattack

_DEFINED: ContextVar[dict[Path, dict[str, Any]]] = ContextVar("defined")


@contextmanager
def running_files_once() -> Iterator[None]:
    """Within one command a file runs once. The next command sees any edit."""
    token = _DEFINED.set({})
    try:
        yield
    finally:
        _DEFINED.reset(token)


def run_file(path: Path) -> dict[str, Any]:
    """The names that the file defines."""
    defined = _DEFINED.get({})
    key = path.resolve()
    if key not in defined:
        import_textattack()
        try:
            with redirect_stdout(sys.stderr):  # Standard output is for results.
                defined[key] = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise InputError(f"Running {path} failed ({brief(error)}). Correct the file.") from None
    return defined[key]
