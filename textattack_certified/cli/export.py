"""export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o


def export(
    model: Annotated[
        str, Argument(metavar="MODEL", help="The folder or Hub id of a TextCNN or a filter.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the weights and predictor.py go.")],
    as_json: o.Json = False,
) -> None:
    """Write a TextCNN or a filter for serving without this package. Its certificates hold there."""
    from ..api.export import write_files
    from . import display

    files = write_files(model, out)
    if as_json:
        display.json_of({"folder": str(out), "files": files})
    else:
        display.line(f"{' and '.join(files)} are in {out}. There, without this package:")
        display.line("  python -c \"import predictor; print(predictor.predict(['A good film']))\"")
