"""HTML: the self-contained report page, and the views for notebooks."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..results import Tally, Verdict
from ..support.console import printable
from . import examples, tables
from .collected import headline
from .crosscheck import Finding
from .studies import Run, Study

# Colour is never the only sign of a verdict: each has a symbol, and its name is written out.
# In this order, the bars of a certifier and of an attack line up.
_SYMBOLS = {
    "certified": "✓",
    "unknown": "?",
    "falsified": "✗",
    "misclassified": "≠",
    "abstained": "–",
}


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1] / "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda v: printable(v) if isinstance(v, str) and not isinstance(v, Markup) else v,
    )
    environment.filters |= {"percent": "{:.2%}".format, "grouped": "{:,}".format}
    environment.globals["symbols"] = _SYMBOLS
    return environment


def report_html(
    rows: dict[Study, list[dict[str, Any]]],
    findings: dict[Run, Finding],
    alarms: list[str],
    notes: list[str],
    example_bytes: int,
) -> str:
    from .figures import plots

    sections = [
        {
            "study": study,
            "rows": own,
            "filled": {key for row in own for key, value in row.items() if value is not None},
            "verdicts": [
                (run, {verdict: counts[verdict] for verdict in _SYMBOLS})
                for run in study.runs
                if run.records and (counts := Tally(run.records).figures(run.command)["verdicts"])
            ],
            "claims": _claims(study),
            "plots": list(plots(study)),
            "swaps": examples.common_swaps(study, findings),
        }
        for study, own in rows.items()
    ]
    shown, left_out = examples.choose(list(rows), findings, example_bytes)
    return (
        _templates()
        .get_template("report.html")
        .render(
            sections=sections,
            studies=list(rows),
            alarms=alarms,
            notes=notes,
            examples=shown,
            left_out=left_out,
            verdicts=[v.value for v in Verdict if any(example.verdict is v for example in shown)],
            text_characters=examples.TEXT_CHARACTERS,
        )
    )


def _claims(study: Study) -> list[dict[str, Any]]:
    """What each run of `certify` proved."""
    return [
        {
            "run": run.name,
            "certified": run.summary["verdicts"]["certified"],
            "examples": run.summary["examples"],
            "labelled": run.summary["labelled"],
            "threat": run.summary["threat_model"],
            "confidence": run.settings.get("confidence"),
        }
        for run in study.of("certify")
    ]


def results_html(summary: dict[str, Any]) -> str:
    table = [
        ["verdict", "texts"],
        *([f"{_SYMBOLS[v]} {v}", f"{n:,}"] for v, n in summary["verdicts"].items() if n),
    ]
    caption = f"{summary['command']} with {summary['model']['name']}: {headline(summary)}"
    return (
        _templates().get_template("notebook.html").render(caption=caption, table=table, page=None)
    )


def notebook_html(rows: list[dict[str, Any]], page: str) -> str:
    """The summary, with the whole page folded away in a frame that cannot reach the notebook."""
    template = _templates().get_template("notebook.html")
    return template.render(caption=None, table=tables.cells(rows), page=page)
