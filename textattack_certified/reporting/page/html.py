"""The report as a self-contained HTML page."""

from typing import Any

from ...results import EXHAUSTIVE, Verdict
from ...stock.wording import covered_changes
from .. import wording
from ..analysis.changes import describe_change
from ..evaluations import Run, Study
from ..sections import Contents, Section
from ..tables import text as tables
from ..tables.classes import CLASSES_SHOWN
from ..tables.overview import models_against_threats
from . import examples
from .plots import plots
from .templates import SYMBOLS, render

# The texts that lost a certificate may add a tenth to the examples, at about this much each.
_LOST_TEXT_BYTES = 400


def report_html(contents: Contents, example_bytes: int) -> str:
    """The page, with as many examples as fit in `example_bytes`."""
    studies = [section.study for section in contents.sections]
    candidates = {study: examples.candidates(study, contents.findings) for study in studies}
    shown, left_out = examples.choose(candidates, example_bytes)
    labelled = [bool(row["labelled"]) for section in contents.sections for row in section.rows]
    return render(
        "report.html",
        contents=contents,
        against_threats=_against_threats(contents.by_threat) if contents.compares_threats else {},
        means=tables.grid(contents.means) if tables.is_averaged(contents.means) else None,
        changes=[(change, describe_change(change)) for change in contents.changes],
        lost_shown=example_bytes // 10 // _LOST_TEXT_BYTES,
        sections=list(map(_section, contents.sections)),
        studies=studies,
        classes_shown=CLASSES_SHOWN,
        any_labelled=any(labelled),
        any_unlabelled=not all(labelled),
        examples=shown,
        left_out=left_out,
        verdicts=[each.value for each in Verdict if any(e.verdict is each for e in shown)],
        text_characters=examples.TEXT_CHARACTERS,
    )


def _against_threats(rows: tables.Rows) -> dict[str, tables.Grid]:
    """A table for each data set, so that none has columns for threats that it was not run under."""
    return {
        data: models_against_threats([row for row in rows if row["data"] == data], ["model"])
        for data in dict.fromkeys(row["data"] for row in rows)
    }


def _section(section: Section) -> dict[str, Any]:
    study = section.study
    columns = tables.figure_columns(section.rows)
    return {
        "study": study,
        "rows": section.rows,
        "only_threat": section.only_threat,
        "columns": columns,
        "keys": [column.key for column in columns],
        "footnote": tables.footnote(section.rows),
        "classes": section.classes,
        "verdicts": [
            (each, {verdict: each.figures["verdicts"][verdict] for verdict in SYMBOLS})
            for run in study.runs
            if run.records and run.command != "predict"
            for each in (run, *run.parts)
        ],
        "claims": [_claim(study, run) for run in study.runs if run.command == "certify"],
        "plots": list(plots(study)),
        "fixes": section.fixes,
    }


def _claim(study: Study, run: Run) -> dict[str, Any]:
    """What a run of `certify` proved."""
    return {
        "run": study.title(run),
        "certified": run.figures["verdicts"]["certified"],
        "examples": run.figures["examples"],
        "labelled": run.figures["labelled"],
        "attackers": [
            {
                "name": part.threat_name,
                "may": " ".join(covered_changes(study.threat_for(part))),
                "left_out": wording.phrases_left_out(part.described),
                "coverage": run.summary.get("coverage", {}).get(part.described["table"]),
            }
            for part in run.parts or [run]
        ],
        "fingerprint": run.described["table_fingerprint"],
        "confidence": run.confidence,
        "exhaustive": run.settings.get("bound") == EXHAUSTIVE,
    }
