"""Tables across models: means over seeds, and each model against each threat."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from ..analysis.covering import find_cover
from ..analysis.crosscheck import Finding
from ..evaluations import Run, Study, merit
from . import text as tables
from .text import Grid, Row, Rows

_SHARES = ("clean", "attacked", "certified", "unsmoothed")


def over_seeds(rows_of: dict[Study, list[Row]]) -> list[Row]:
    """One row for each group of runs that differ only by a seed: of training, or of the run."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for study, rows in rows_of.items():
        for run, row in zip(study.runs, rows, strict=True):
            alike = [study.family, study.data_fingerprint, row["threat"], row["examples"]]
            key = json.dumps([*alike, *_all_but_the_seed(study, run)], sort_keys=True)
            named = {"model": study.family, "run_of_any_seed": _name_of_any_seed(study, run)}
            groups[key].append(row | named)
    return [
        _averaged(rows, tables.NAMES) | _totals(rows) | {"run": _shared_name(rows)}
        for rows in groups.values()
    ]


def _all_but_the_seed(study: Study, run: Run) -> list[Any]:
    """A log records no settings, so its texts and its path are all that tell of its attack."""
    if run.is_log:
        return [_name_of_any_seed(study, run), sorted(record.text for record in run.records)]
    settings = {key: value for key, value in run.settings.items() if key != "seed"}
    return [run.name, settings, run.summary["rules_version"]]


def _name_of_any_seed(study: Study, run: Run) -> str:
    """A log's name has a * for the seed of its model, as in `eibc-*/log.csv`."""
    origin = study.model.get("origin")
    if not run.is_log or not origin:
        return run.name
    return re.sub(rf"(?<![0-9]){re.escape(str(origin['seed']))}(?![0-9])", "*", run.name)


def _shared_name(rows: Rows) -> str:
    return rows[0]["run_of_any_seed" if len(rows) > 1 else "run"]


def _averaged(rows: Rows, names: tuple[str, ...]) -> Row:
    """`partial` lists the shares that rest on fewer texts or seeds than the row has."""
    mean: Row = {name: rows[0][name] for name in names}
    mean["seeds"] = len(rows)
    mean["examples"] = max(row["examples"] for row in rows)
    mean["labelled"] = max(row["labelled"] for row in rows)
    mean["smoothed"] = any(row["smoothed"] for row in rows)
    partial = []
    for key in _SHARES:
        having = [row for row in rows if row[key] is not None]
        values = [row[key] for row in having]
        mean[key] = fmean(values) if values else None
        mean[f"{key}_sd"] = stdev(values) if len(values) > 1 else None
        texts: list[Any] = [row.get(f"{key}_examples", row["examples"]) for row in having]
        if having and sum(texts) < len(rows) * mean["examples"]:
            partial.append(key)
    return mean | {"partial": partial}


def _totals(rows: Rows) -> Row:
    totals: Row = dict.fromkeys(("missed", "outside"))
    for key in totals:
        if all(row[key] is not None for row in rows):
            totals[key] = sum(row[key] for row in rows)
    return totals


def by_threat(studies: list[Study], findings: dict[Run, Finding]) -> list[Row]:
    """A row for each model and threat, with its best certificates and its strongest attack."""
    families: dict[tuple[str, str | None], list[Study]] = defaultdict(list)
    for study in studies:
        families[study.family, study.data_fingerprint].append(study)
    rows = []
    for family in families.values():
        runs_of = {study: _runs_by_threat(study, findings) for study in family}
        for threat in dict.fromkeys(name for runs in runs_of.values() for name in runs):
            cells = [_cell(study, threat, runs_of[study].get(threat, [])) for study in family]
            rows.append(_averaged(cells, ("model", "data", "threat")))
    return rows


def _runs_by_threat(study: Study, findings: dict[Run, Finding]) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in study.runs:
        if run.command == "certify":
            for each in (run, *run.parts):
                runs[each.threat_and_cap].append(each)
        elif run.command == "attack":
            runs[_threat_of_attack(run, findings[run])].append(run)
    return runs


def _threat_of_attack(attack: Run, finding: Finding) -> str:
    """A threat that holds all the attack's successes, or else the attack's own name."""
    held_to = finding.held_to
    if attack.recipe:
        if held_to and held_to.described["table"] == attack.recipe and not finding.outside:
            return held_to.threat_and_cap
        return attack.recipe
    if held_to and not finding.outside:
        return held_to.threat_and_cap
    if finding.cover and finding.cover.covered == len(finding.outside):
        whole = finding.cover
        if len(finding.outside) < len(finding.successes):
            whole = find_cover(finding.successes) or whole
        if whole.covered == len(finding.successes):
            return whole.threat
    return attack.name


def _cell(study: Study, threat: str, runs: list[Run]) -> Row:
    largest = max(study.sorted_runs, key=lambda run: (len(run.records), run.command == "certify"))
    cell: dict[str, Any] = {
        "model": study.family,
        "data": study.data,
        "threat": threat,
        "examples": len(largest.records),
        "labelled": largest.figures["labelled"],
        "clean": largest.figures["clean_accuracy"],
        "smoothed": study.votes,
        "unsmoothed": largest.figures.get("unsmoothed_accuracy"),
    }
    for key, figure in (("attacked", "attack_accuracy"), ("certified", "certified_accuracy")):
        best = max((run for run in runs if figure in run.figures), key=merit, default=None)
        cell[key] = best.figures[figure] if best else None
        cell[f"{key}_examples"] = len(best.records) if best else 0
    return cell


def models_against_threats(rows: Rows, names: Sequence[str] = ("model", "data")) -> Grid:
    """The rows of `by_threat`, with a line for each model and columns for each threat."""
    lines: dict[tuple[Any, ...], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        lines[row["model"], row["data"], row["examples"]][row["threat"]] = row
    shared = [each for each in tables.figure_columns(rows) if each.labelled is None]
    under = [
        (threat, column)
        for threat in dict.fromkeys(row["threat"] for row in rows)
        for column in tables.figure_columns([row for row in rows if row["threat"] == threat])
        if column.labelled is not None
    ]
    body = []
    for by_name in lines.values():
        first = next(iter(by_name.values()))
        cells = [tables.flat(first[name]) for name in names] + [each.cell(first) for each in shared]
        cells += [each.cell(by_name[name]) if name in by_name else "-" for name, each in under]
        body.append(cells)
    header = [*names, *(each.title for each in shared)]
    above = [""] * len(header) + [tables.flat(threat) for threat, _ in under]
    header += [column.title for _, column in under]
    return Grid(header, body, len(names), above, tables.footnote(rows))
