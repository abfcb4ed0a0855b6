"""A row of figures for each run, and what a reader must know beside it."""

from ...runs.advice import class_warnings, coverage_warnings, never_asked_advice, was_never_asked
from ...threat.model import RULES_VERSION
from .. import wording
from ..analysis.crosscheck import Finding
from ..evaluations import Run, Study
from . import text as tables


def run_row(study: Study, run: Run, finding: Finding | None) -> tables.Row:
    """The row of a recipe or a log names the threat that its successes were held to."""
    examples = run.figures["examples"]
    labelled = run.figures["labelled"]
    named = (finding.held_to if finding else None) or run
    row = {
        "model": study.name,
        "data": study.data,
        "table": named.described.get("table", named.threat_name),
        "run": run.name,
        "max_swaps": run.max_swaps,
        "examples": examples,
        "clean": run.figures["clean_accuracy"],
        "attacked": run.figures.get("attack_accuracy"),
        "certified": run.figures.get("certified_accuracy"),
        "missed": None,
        "outside": None,
        "broken_certificates": None,
    }
    if finding:
        if finding.certified is not None:
            row["certified"] = finding.certified / max(examples, 1)
        if run.is_unconfined and finding.held_to:
            row["outside"] = len(finding.outside)
        row["missed"] = finding.missed
        row["broken_certificates"] = len(finding.conflicts)
    for name, count in (("clean", labelled), ("attacked", examples), ("certified", examples)):
        low, high = (None, None) if row[name] is None else tables.interval(row[name], count)
        row[f"{name}_low"] = low
        row[f"{name}_high"] = high
    return row | {
        "labelled": labelled,
        "threat": named.threat_and_cap if run.is_unconfined else named.threat_name,
        "covered_by": finding.cover.threat if finding and finding.cover else None,
        "majority_accuracy": run.figures["majority_accuracy"],
        "smoothed": study.votes,
        "unsmoothed": run.figures.get("unsmoothed_accuracy"),
    }


def notes_on(run: Run) -> list[str]:
    """What qualifies a run's figures, whatever else is in the report."""
    notes = []
    examples = run.figures["examples"]
    if 0 < (labelled := run.figures["labelled"]) < examples:
        notes.append(
            f"only {labelled:,} of its {examples:,} texts have a label. Clean accuracy is over "
            "those. Any other figure is over all, and counts a text without a label if its "
            "prediction is stable."
        )
    if unread := wording.unread_in_words(run.figures):
        notes.append(unread)
    if run.command == "predict":
        return notes
    notes += coverage_warnings(run.summary.get("coverage", {}), examples)
    threat = run.described
    if left_out := wording.phrases_left_out(threat):
        notes.append(f"its table had {left_out}, and no figure covers a swap to a phrase.")
    if count := sum(map(was_never_asked, run.records)):
        notes.append(never_asked_advice(count, threat["table"]))
    if run.command == "certify" and (version := run.summary["rules_version"]) != RULES_VERSION:
        notes.append(
            f"it was decided under version {version} of the rules, and this is version "
            f"{RULES_VERSION}. Run its command again to have its records decided again."
        )
    return notes


def notes_on_threats(studies: list[Study]) -> list[str]:
    """The caveats of the recipes' threats, each once."""
    runs = [run for study in studies for run in study.own_runs]
    said = (wording.caveats(run.summary | run.figures) for run in runs)
    return sorted({caveat for caveats in said for caveat in caveats})


def warnings_on(study: Study) -> list[str]:
    """What the model's answers on the largest sample say about all its figures."""
    largest = max(study.sorted_runs, key=lambda run: run.figures["labelled"])
    return [f"{study.name} on {study.data}: {each}" for each in class_warnings(largest.figures)]
