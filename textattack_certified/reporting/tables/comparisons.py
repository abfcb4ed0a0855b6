"""The best figures of each model under each threat, and of each method on each data set."""

import json
from collections import defaultdict
from typing import cast

from ...labels import Label
from ..analysis.covering import find_cover
from ..evaluations import Evaluation, OwnRun, ReportedRun, rank
from .rows import ROBUST_SHARES, AnyRow, MeanRow, all_but_the_seed, averaged, run_row

# The runs of each of the seeds that are averaged.
SeedRuns = dict[Evaluation, list[ReportedRun]]


class DataRow(MeanRow):
    """An entry of `Report.by_data`."""

    method: str


def threat_rows(evaluations: list[Evaluation]) -> list[MeanRow]:
    """A row for each model and threat, with its best certificates and its strongest attack."""
    return [row for group in _groups(evaluations) for row in _rows_of(group)]


def data_rows(evaluations: list[Evaluation]) -> list[DataRow]:
    """`threat_rows`, each with a `method` that models of other data sets can share.

    That is the name that the user gave, or else what trained the model. Two models of one method on
    one data set keep their own names.
    """
    groups = _groups(evaluations)
    origins = [{} if group[0].is_named else group[0].origin or {} for group in groups]
    methods = [origin.get("method") for origin in origins]
    if len({origin["threat"] for origin in origins if "method" in origin}) > 1:
        methods = [m and f"{m} for {o['threat']}" for m, o in zip(methods, origins, strict=True)]
    cells = [(method, group[0].data) for method, group in zip(methods, groups, strict=True)]
    rows = []
    for group, (method, data) in zip(groups, cells, strict=True):
        name = method if method and cells.count((method, data)) == 1 else group[0].group
        rows += [cast(DataRow, {"method": name, **row}) for row in _rows_of(group)]
    return rows


def _groups(evaluations: list[Evaluation]) -> list[list[Evaluation]]:
    groups: dict[tuple[str, str, Label | None], list[Evaluation]] = defaultdict(list)
    for evaluation in evaluations:
        groups[evaluation.group, evaluation.data_fingerprint, evaluation.flag].append(evaluation)
    return list(groups.values())


def _rows_of(group: list[Evaluation]) -> list[MeanRow]:
    by_threat = {each: _runs_by_threat(each) for each in group}
    rows = []
    for threat in dict.fromkeys(name for runs in by_threat.values() for name in runs):
        runs = {each: by_threat[each].get(threat, []) for each in group}
        best = {key: _best_alike(runs, figure) for key, figure in ROBUST_SHARES.items()}
        names = {"model": group[0].group, "data": group[0].data, "threat": threat}
        rows.append(averaged(names, [_figures(each, best) for each in group]))
    return rows


def _runs_by_threat(evaluation: Evaluation) -> dict[str, list[ReportedRun]]:
    runs: dict[str, list[ReportedRun]] = defaultdict(list)
    for run in evaluation.runs:
        if run.command == "certify":
            for each in (run, *run.by_attacker):
                runs[each.threat_and_cap].append(each)
        elif run.command == "attack":
            runs[_threat_of_attack(run)].append(run)
    return runs


def _threat_of_attack(attack: ReportedRun) -> str:
    """A threat that holds all the attack's successes, or else the attack's own name."""
    found = attack.cross_check
    judge = found.judged_by
    if (
        judge
        and not found.outside
        and attack.attack_recipe in (None, judge.threat_summary["table"])
    ):
        return judge.threat_and_cap
    if attack.attack_recipe:
        return attack.attack_recipe
    cover = found.cover
    if cover and cover.covered == len(found.outside) < len(attack.successes):
        cover = find_cover(attack.successes)
    return cover.threat if cover and cover.covered == len(attack.successes) else attack.name


def _best_alike(runs: SeedRuns, figure: str) -> dict[Evaluation, ReportedRun]:
    """A run for each seed that has one, all with the same settings, so that their mean is of one.

    The settings are those that most seeds share, and then those with the best figures.
    """
    alike: dict[str, dict[Evaluation, ReportedRun]] = defaultdict(dict)
    for evaluation, own in runs.items():
        for run in sorted(own, key=lambda run: (rank(run), run.sort_key)):
            if figure in run.figures:
                how = all_but_the_seed(evaluation, run) if isinstance(run, OwnRun) else "a log"
                alike[json.dumps(how, sort_keys=True)][evaluation] = run

    def merit(chosen: dict[Evaluation, ReportedRun]) -> tuple[float, ...]:
        return len(chosen), *map(sum, zip(*map(rank, chosen.values()), strict=True))

    return max((alike[how] for how in sorted(alike)), key=merit, default={})


def _figures(evaluation: Evaluation, best: dict[str, dict[Evaluation, ReportedRun]]) -> AnyRow:
    """The row of the largest sample, with the best runs' figures.

    `elsewhere` lists those of them that are about other texts.
    """
    runs = {key: chosen[evaluation] for key, chosen in best.items() if evaluation in chosen}
    largest = max([*runs.values(), *evaluation.sorted_runs], key=lambda run: len(run.records))
    texts = largest.by_example.keys()
    row = dict(run_row(evaluation, largest))
    row |= {key: getattr(runs[key], key) if key in runs else None for key in best}
    return row | {"elsewhere": [key for key, run in runs.items() if run.by_example.keys() != texts]}
