"""The `demo` command."""

import csv
import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..support.files.writing import not_ours, write_output
from . import options as o

if TYPE_CHECKING:
    from ..api.model import Model

_DEFAULT_OUT = Path("runs/demo")


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to put what it makes.")] = _DEFAULT_OUT,
    as_json: o.Json = False,
) -> None:
    """Train and certify a small model on built-in reviews, with no download."""
    from ..api.certify import certify
    from ..reporting.report import Report
    from ..results import Verdict
    from . import display

    model = _demo_model(out / "model")
    for split in ("train", "test"):
        _write_sample(f"demo:{split}", out / f"{split}.csv")
        _write_sample(f"demo-spam:{split}", out / f"spam-{split}.csv")
    results = certify(model, "demo:test", out=out / "certify")
    Report(results).save(out / "report.html")
    if as_json:
        display.json_of(results.summary)
        return
    for verdict in (Verdict.CERTIFIED, Verdict.FALSIFIED):
        if example := next((record for record in results if record.verdict is verdict), None):
            display.one_text(results, example)
            display.line("")
    display.summary(results, out / "certify")
    display.line(f"Open {out / 'report.html'} to browse them.")


def _demo_model(folder: Path) -> "Model":
    """Train it, unless an earlier demo did. A model of the user's in its place is refused."""
    from ..api.model import load
    from ..api.train import train
    from ..models.storage import CONFIG

    if not (folder / CONFIG).exists():
        return train("demo", out=folder)
    model = load(folder)
    training = json.loads((folder / CONFIG).read_bytes()).get("training", {})
    if training.get("data", {}).get("names") != ["demo:train"]:
        raise not_ours(folder)
    return model


def _write_sample(name: str, path: Path) -> None:
    """Write the demo's data as a CSV file to try commands on, unless the name is taken."""
    from ..data.demo import demo_rows

    if path.exists():
        return
    text = io.StringIO()
    writer = csv.DictWriter(text, ["text", "label"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(demo_rows(name))
    write_output(path, text.getvalue())
