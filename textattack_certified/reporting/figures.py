"""The report's plots, as self-contained SVG images. No text of a user's goes into them."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..results import Verdict
from ..threat.words import splitter
from .studies import Run, Study

_STYLES = [
    ("#1b6e4b", "o", "-"),
    ("#44546a", "s", "--"),
    ("#b3541e", "^", "-."),
    ("#6b3fa0", "D", ":"),
]
_LENGTH_GROUPS = 6

Lines = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Plot:
    title: str
    description: str
    uri: str


def plots(study: Study) -> Iterator[Plot]:
    certificates = [run for run in study.of("certify") if run.records]
    if certificates:
        yield _by_length(
            max(certificates, key=lambda r: (r.max_swaps is None, len(r.records), _share(r)))
        )
    if len({run.max_swaps for run in certificates}) > 1:
        yield _by_cap(certificates)
    # After an early stop the bound on p is only as tight as the verdict needed.
    fixed = [
        r
        for r in certificates
        if r.settings.get("votes") and any("radius" in x.details for x in r.records)
    ]
    if fixed:
        yield _by_radius(fixed[0])
    if epochs := [e for e in study.model.get("history", []) if e["stage"] == "classifier"]:
        yield from _training(epochs)


def _share(run: Run) -> float:
    return run.summary["certified_accuracy"]


def _by_length(run: Run) -> Plot:
    lengths = np.array([len(splitter().split(record.text)) for record in run.records])
    edges = np.unique(
        np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:], method="lower")
    )
    groups = [np.searchsorted(edges, lengths) == index for index in range(len(edges))]
    spans = [(lengths[group].min(), lengths[group].max()) for group in groups]
    names = [f"{low}" if low == high else f"{low}-{high}" for low, high in spans]
    flags = {
        "certified": np.array([record.verdict is Verdict.CERTIFIED for record in run.records]),
        "clean": np.array([record.correct for record in run.records]),
    }
    lines: Lines = {name: (names, [flag[g].mean() for g in groups]) for name, flag in flags.items()}
    return _plot(f"Accuracy by text length ({run.name})", "words in the text", lines)


def _by_cap(runs: list[Run]) -> Plot:
    best = {
        run.max_swaps: _share(run)
        for run in sorted(runs, key=lambda r: (len(r.records), _share(r)))
    }
    caps = sorted(best, key=lambda cap: np.inf if cap is None else cap)
    names = ["no cap" if cap is None else str(cap) for cap in caps]
    lines: Lines = {"certified": (names, [best[cap] for cap in caps])}
    return _plot("Certified accuracy by the cap on swaps", "most swaps allowed", lines)


def _by_radius(run: Run) -> Plot:
    radii = np.array([record.details.get("radius", 0.0) for record in run.records])
    grid = np.linspace(0, max(radii.max(), 1e-9) * 1.02, 15)
    lines: Lines = {"certified": (grid, [(radii > radius).mean() for radius in grid])}
    return _plot("Certified accuracy by radius", "L2 radius in embedding space", lines)


def _training(epochs: list[dict[str, Any]]) -> Iterator[Plot]:
    numbers = [epoch["epoch"] for epoch in epochs]
    if "clean_accuracy" in epochs[0]:
        lines: Lines = {
            n: (numbers, [e[f"{n}_accuracy"] for e in epochs]) for n in ("certified", "clean")
        }
        yield _plot("Training: held-out rows, by a quick bound", "epoch", lines)
    yield _plot(
        "Training: loss", "epoch", {"loss": (numbers, [e["loss"] for e in epochs])}, shares=False
    )


def _plot(title: str, across: str, lines: Lines, shares: bool = True) -> Plot:
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "report", "font.size": 9}):
        figure = Figure(figsize=(3.9, 2.5), layout="constrained")
        axes = figure.subplots()
        for (name, (xs, ys)), (colour, marker, dashes) in zip(lines.items(), cycle(_STYLES)):
            axes.plot(
                xs, ys, color=colour, marker=marker, linestyle=dashes, markersize=4, label=name
            )
        axes.set_xlabel(across)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.legend(frameon=False)
        if across == "epoch":
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if shares:
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, -0.01), min(high, 1.01))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
        )
    form = "{:.1%}" if shares else "{:.3f}"
    ends = (
        f"{name} from {form.format(ys[0])} to {form.format(ys[-1])}"
        for name, (_, ys) in lines.items()
    )
    uri = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return Plot(title, f"{title}: {'; '.join(ends)}.", uri)
