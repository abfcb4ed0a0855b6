"""A report's figures as rows: for each run, for each class, over seeds, and under each threat."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, Literal, NotRequired, TypedDict, cast

from ...labels import Label
from ...results.one_sided import interval
from ..evaluations import Evaluation, OwnRun, ReportedRun

# The key of each share in a row, and in a summary.
ShareKey = Literal["clean_accuracy", "certified_accuracy", "attack_accuracy"]
ROBUST_SHARES: dict[str, ShareKey] = {
    "certified": "certified_accuracy",
    "attacked": "attack_accuracy",
}
_SHARES = ("clean", "attacked", "certified", "unsmoothed", "recall", "false_alarms")


class _SharedKeys(TypedDict):
    model: str
    data: str
    threat: str
    examples: int
    labelled: int
    smoothed: bool
    clean: float | None
    attacked: float | None
    certified: float | None
    unsmoothed: float | None
    flag: Label | None
    recall: float | None
    false_alarms: float | None


class RunRow(_SharedKeys):
    """An entry of `Report.rows`."""

    run: str
    table: str
    max_swaps: int | None
    missed: int | None
    outside: int | None
    broken_certificates: int | None
    covered_by: str | None
    majority_accuracy: float | None
    clean_low: float | None
    clean_high: float | None
    attacked_low: float | None
    attacked_high: float | None
    certified_low: float | None
    certified_high: float | None
    recall_low: float | None
    recall_high: float | None
    false_alarms_low: float | None
    false_alarms_high: float | None


class MeanRow(_SharedKeys):
    """An entry of `Report.means`, or without the last three keys of `Report.by_threat`.

    `partial` lists the shares that rest on other or fewer texts, or fewer seeds, than the row has.
    """

    seeds: int
    clean_sd: float | None
    attacked_sd: float | None
    certified_sd: float | None
    unsmoothed_sd: float | None
    recall_sd: float | None
    false_alarms_sd: float | None
    partial: list[str]
    run: NotRequired[str]
    missed: NotRequired[int | None]
    outside: NotRequired[int | None]


class TrickRow(TypedDict):
    """An entry of `Report.tricks`."""

    model: str
    data: str
    threat: str
    trick: str
    left: float | None


# An entry of `Report.classes`.
ClassRow = TypedDict(
    "ClassRow",
    {
        "model": str,
        "data": str,
        "run": str,
        "class": str,
        "examples": int,
        "clean": float | None,
        "certified": float | None,
        "attacked": float | None,
        "clean_low": float | None,
        "clean_high": float | None,
        "certified_low": float | None,
        "certified_high": float | None,
        "attacked_low": float | None,
        "attacked_high": float | None,
    },
)
AnyRow = Mapping[str, Any]


def run_row(evaluation: Evaluation, run: ReportedRun) -> RunRow:
    """The row of a stock attack names the threat that its successes were held to."""
    examples = run.figures["examples"]
    labelled = run.figures["labelled"]
    found = run.cross_check
    named = found.judged_by or run
    row: dict[str, Any] = {
        "model": evaluation.name,
        "data": evaluation.data,
        "table": named.threat_summary["table"] if isinstance(named, OwnRun) else named.threat_name,
        "run": run.name,
        "max_swaps": run.max_swaps,
        "examples": examples,
        "clean": run.figures["clean_accuracy"],
        "attacked": run.attacked,
        "certified": run.certified,
        "missed": found.missed,
        "outside": len(found.outside) if run.is_stock_attack and found.judged_by else None,
        "broken_certificates": len(found.conflicts) if run.command == "attack" else None,
    }
    exposed = len(run.exposed)
    if found.certified is not None and exposed:
        row["certified"] = found.certified / exposed
    _add_intervals(row, clean=labelled, attacked=exposed, certified=exposed)
    row |= {
        "labelled": labelled,
        "threat": named.threat_and_cap if run.is_stock_attack else named.threat_name,
        "covered_by": found.cover.threat if found.cover else None,
        "majority_accuracy": run.figures["majority_accuracy"],
        "smoothed": evaluation.is_smoothed,
        "unsmoothed": run.figures.get("unsmoothed_accuracy"),
    }
    one_sided: AnyRow = run.figures.get("filter", {})
    row |= {key: one_sided.get(key) for key in ("flag", "recall", "false_alarms")}
    _add_intervals(row, recall=exposed, false_alarms=labelled - exposed)
    return cast(RunRow, row)


def _add_intervals(row: dict[str, Any], **texts: int) -> None:
    for name, count in texts.items():
        ends = (None, None) if row[name] is None else interval(row[name], count)
        row[f"{name}_low"], row[f"{name}_high"] = ends


def trick_rows(evaluation: Evaluation) -> list[TrickRow]:
    """The first of a run's rows has the trick `none`."""
    rows: list[AnyRow] = []
    for run in evaluation.runs:
        figures: AnyRow = run.figures.get("filter", run.figures)
        if "tricks" in figures:
            clean = figures["recall"] if "flag" in figures else figures["clean_accuracy"]
            names = {"model": evaluation.name, "data": evaluation.data, "threat": run.threat_name}
            shares = {"none": clean, **figures["tricks"]}
            rows += [names | {"trick": trick, "left": left} for trick, left in shares.items()]
    return cast(list[TrickRow], rows)


def class_rows(evaluation: Evaluation) -> list[ClassRow]:
    rows = []
    for run in evaluation.runs:
        for label, figures in run.figures["classes"].items():
            examples = figures["examples"]
            row = {
                "model": evaluation.name,
                "data": evaluation.data,
                "run": evaluation.title(run),
                "class": label,
                "examples": examples,
                "clean": figures["clean_accuracy"],
                "certified": figures.get("certified_accuracy"),
                "attacked": figures.get("attack_accuracy"),
            }
            _add_intervals(row, clean=examples, certified=examples, attacked=examples)
            rows.append(cast(ClassRow, row))
    return rows


def means_over_seeds(evaluations: list[Evaluation]) -> list[MeanRow]:
    """One row for each group of runs that differ only by a seed: of training, or of the run."""
    groups: dict[tuple[str, str, str], list[AnyRow]] = defaultdict(list)
    for evaluation in evaluations:
        for run in evaluation.runs:
            row = run_row(evaluation, run)
            name, how = all_but_the_seed(evaluation, run)
            alike = [evaluation.data_fingerprint, row["threat"], row["examples"], how]
            groups[evaluation.group, name, json.dumps(alike, sort_keys=True)].append(row)
    means = []
    for (model, name, _), rows in groups.items():
        names = {"model": model, "data": rows[0]["data"], "threat": rows[0]["threat"]}
        mean = averaged(names | {"run": name if len(rows) > 1 else rows[0]["run"]}, rows)
        for key in ("missed", "outside"):
            counts = [each[key] for each in rows]
            mean[key] = None if None in counts else sum(counts)
        means.append(mean)
    return means


def all_but_the_seed(evaluation: Evaluation, run: ReportedRun) -> tuple[str, object]:
    """A run's name and its settings. A log records none, so its texts and its path stand for them.

    A log's name gets a * for the seed of its model, as in `eibc-*/log.csv`.
    """
    if isinstance(run, OwnRun):
        return run.name, [{**run.settings, "seed": None}, run.summary["rules_version"]]
    name = run.name
    if origin := evaluation.origin:
        name = re.sub(rf"(?<![0-9]){re.escape(str(origin['seed']))}(?![0-9])", "*", name)
    return name, sorted(record.text for record in run.records)


def averaged(names: AnyRow, rows: Sequence[AnyRow]) -> MeanRow:
    mean = dict(names)
    mean |= {"seeds": len(rows), "flag": rows[0]["flag"]}
    for key in ("examples", "labelled", "smoothed"):
        mean[key] = max(row[key] for row in rows)
    partial = []
    for key in _SHARES:
        having = [row for row in rows if row[key] is not None]
        values = [row[key] for row in having]
        mean[key] = fmean(values) if values else None
        mean[f"{key}_sd"] = stdev(values) if len(values) > 1 else None
        texts = sum(row["examples"] for row in having if key not in row.get("elsewhere", ()))
        if having and texts < len(rows) * mean["examples"]:
            partial.append(key)
    return cast(MeanRow, mean | {"partial": partial})
