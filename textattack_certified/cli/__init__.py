"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import _thread
import atexit
import gc
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ..support.console import printable
from ..support.keywords import on_command_line

DEBUG_VARIABLE = "TEXTATTACK_CERTIFIED_DEBUG"

# Each command is the function of its name in one module of this folder.
_MODULES = {
    "demo": "demo",
    "train": "train",
    "predict": "runs",
    "certify": "runs",
    "attack": "runs",
    "check": "check",
    "report": "report",
    "export": "export",
    "synonyms": "synonyms",
}


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one. Typer would drop the first silently."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[0]} takes one value, and was given {count}. Give it once.")
        return super().parse_args(ctx, args)


def _show_version(asked: bool) -> None:
    if asked:
        print(sys.modules["textattack_certified"].__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Prove that no combination of synonym swaps changes a text classifier's answer."""


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    @on_command_line()
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise  # Typer ends quietly when a pager has closed.
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get(DEBUG_VARIABLE):
                raise
            from .failures import explain

            status, message = explain(error)
            print(printable(message), file=sys.stderr)
            raise typer.Exit(status) from None

    return guarded


def application(asked: str | None = None) -> typer.Typer:
    """With the command that is asked for alone, if there is such a one. Otherwise with them all."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [asked] if asked in _MODULES else _MODULES:
        command = getattr(import_module(f".{_MODULES[name]}", __name__), name)
        app.command(cls=_Command)(_guarded(command))
    return app


def _repeat_lost_interrupt(unraisable: Any) -> None:
    """Python prints and drops a Ctrl-C that arrives in a finalizer, and would then go on."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _skip_last_collection() -> None:
    """That saves time, but Triton, which torch may load, would report what is left as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # On a busy machine, OpenMP threads that spin for each other slow small steps fifty-fold.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    # The thread that works ahead needs the GIL for moments only, and would wait 5 ms for each.
    sys.setswitchinterval(0.0005)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A run keeps many small objects and makes few cycles, so searching for those can be rare.
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        application(*sys.argv[1:2])(prog_name="textattack-certified")
    except KeyboardInterrupt:  # No command had started.
        sys.exit("Interrupted.")
    finally:
        # Python now waits for threads and cleans up. A Ctrl-C there would print a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
