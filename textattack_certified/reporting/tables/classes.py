"""Each class's figures, which an overall figure can hide."""

from collections.abc import Sequence
from typing import Any

from ...runs.advice import majority_class
from ...support.errors import excerpt
from ..evaluations import Run, Study, merit
from .text import Grid, Row, flat

CLASSES_SHOWN = 10
_FIGURES = {"certified": "certified_accuracy", "attacked": "attack_accuracy"}


def class_rows(study: Study) -> list[Row]:
    """A row for each run and class."""
    return [
        {
            "model": study.name,
            "data": study.data,
            "run": study.title(run),
            "class": label,
            "examples": figures["examples"],
            "clean": figures["clean_accuracy"],
            **{name: figures.get(key) for name, key in _FIGURES.items()},
        }
        for run in study.runs
        for label, figures in run.figures["classes"].items()
    ]


def class_grid(runs: Sequence[tuple[str, dict[str, Any]]], smoothed: bool) -> Grid | None:
    """A line for each class, and a column for each run, given as its title and its figures.

    The runs are over the same texts. Many classes are sorted, with the first run's worst first.
    None for fewer than two classes.
    """
    classes = runs[0][1].get("classes", {})
    if len(classes) < 2:
        return None
    columns = [("", "smoothed" if smoothed else "clean", classes, "clean_accuracy")]
    for title, figures in runs:
        for name, key in _FIGURES.items():
            if key in figures:
                columns.append((title, name, figures["classes"], key))
    labels = list(classes)
    if len(labels) > CLASSES_SHOWN:
        _, _, deciding, key = columns[min(1, len(columns) - 1)]
        labels.sort(key=lambda label: (deciding[label][key], classes[label]["clean_accuracy"]))
    body = [
        [flat(label), f"{classes[label]['examples']:,}"]
        + [f"{own[label][key]:.2%}" for _, _, own, key in columns]
        for label in labels
    ]
    header = ["class", "texts", *(name for _, name, _, _ in columns)]
    above = ["", "", *(flat(title) for title, *_ in columns)] if len(columns) > 2 else []
    return Grid(header, body, 1, above, _majority(runs[0][1]))


def _majority(figures: dict[str, Any]) -> str:
    label = excerpt(flat(majority_class(figures)))
    return f"Always answering the majority class, {label}, gets {figures['majority_accuracy']:.2%}."


def study_class_grid(study: Study) -> Grid | None:
    """For the largest sample: the best certificates under each threat, and every attack."""
    largest = max(study.of("certify") or study.sorted_runs, key=lambda run: len(run.records))
    texts = largest.by_example.keys()
    alike = [
        run
        for run in study.runs
        if len(run.records) == len(largest.records) and run.by_example.keys() == texts
    ]
    best: dict[str, Run] = {}
    certificates = [each for run in alike if run.command == "certify" for each in (run, *run.parts)]
    for run in certificates:
        best[run.threat_and_cap] = max(best.get(run.threat_and_cap, run), run, key=merit)
    columns = [(threat, run.figures) for threat, run in best.items()]
    columns += [(study.title(run), run.figures) for run in alike if run.command == "attack"]
    classes = largest.figures["classes"].keys()
    columns = [column for column in columns if column[1]["classes"].keys() == classes]
    return class_grid(columns or [("", largest.figures)], study.votes)
