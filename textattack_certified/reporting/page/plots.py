"""The report's plots, as self-contained SVG images. No text of a user's goes into them."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...results import Record, Verdict
from ..evaluations import Evaluation, OwnRun

# The first line is broad and pale, with large open markers. A second that lies on it hides none.
_STYLES: list[dict[str, Any]] = [
    {"color": "#5fb08c", "linewidth": 4, "marker": "o", "markersize": 8, "markerfacecolor": "w"},
    {"color": "#2b3648", "linewidth": 1.2, "marker": "s", "markersize": 3, "linestyle": "--"},
]
_MOST_MARKERS = 16
_LENGTH_GROUPS = 6
_CAP_AXIS = "most swaps allowed"

# The x and y values of each line of a plot, by the line's name.
Curves = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Plot:
    title: str
    description: str
    uri: str


def plots(evaluation: Evaluation) -> Iterator[Plot]:
    """Every plot that the evaluation has the figures for."""
    certificates = [run for run in evaluation.certify_runs if run.exposed]
    for threat in dict.fromkeys(run.threat_name for run in certificates):
        runs = [run for run in certificates if run.threat_name == threat]
        widest = max(runs, key=lambda run: (run.cap, len(run.records), _share(run)))
        yield _by_length(widest, evaluation.title(widest))
        if with_fewest := [
            run for run in runs if "certified_by_cap" in run.figures and run.flag is None
        ]:
            yield _by_fewest(max(with_fewest, key=lambda run: (len(run.records), run.cap)))
        elif len({run.cap for run in runs}) > 1:
            yield _by_cap(runs)
    if evaluation.flag is not None:
        yield from _false_alarms_by_length(
            max(evaluation.own_runs, key=lambda run: len(run.records))
        )
    if with_radii := next(filter(_has_tight_radii, certificates), None):
        yield _by_radius(with_radii)
    history = evaluation.model.get("history", []) if evaluation.model else []
    if epochs := [epoch for epoch in history if epoch["stage"] == "classifier"]:
        yield from _training(epochs)


def _share(run: OwnRun) -> float:
    return run.certified or 0


def _names(run: OwnRun) -> tuple[str, str]:
    """What the certified share is called, in a title and in a legend."""
    if run.flag is not None:
        return "Certified recall", "certified"
    if run.figures["labelled"] == run.figures["examples"]:
        return "Certified accuracy", "certified"
    if run.figures["labelled"]:
        return "Certified share", "certified"
    return "Certified stable share", "stable"


def _has_tight_radii(run: OwnRun) -> bool:
    """The sequential test stops early, with a bound only as tight as the verdict needed."""
    fixed_votes = bool(run.settings.get("votes"))
    return fixed_votes and any("radius" in record.details for record in run.records)


def _by_length(run: OwnRun, name: str) -> Plot:
    title, legend = _names(run)
    tests = {legend: lambda record: record.verdict is Verdict.CERTIFIED}
    if run.figures["labelled"] == run.figures["examples"]:
        tests["smoothed" if run.confidence else "clean"] = lambda record: record.correct
        title = "Accuracy" if run.flag is None else "Recall"
    return _length_plot(f"{title} by text length ({name})", run, run.exposed, tests)


def _false_alarms_by_length(run: OwnRun) -> Iterator[Plot]:
    if harmless := [record for record in run.records if record.label not in (run.flag, None)]:
        tests = {"false alarms": lambda record: record.prediction in (run.flag, None)}
        yield _length_plot("False alarms by text length", run, harmless, tests)


def _length_plot(
    title: str, run: OwnRun, records: list[Record], tests: Mapping[str, Callable[[Record], bool]]
) -> Plot:
    """A line for each test: the share of the records that pass it."""
    lengths = np.array([len(run.threat.words.split(record.text)) for record in records])
    quantiles = np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:]
    edges = np.unique(np.quantile(lengths, quantiles, method="lower"))
    groups = [np.searchsorted(edges, lengths) == index for index in range(len(edges))]
    spans = [(lengths[group].min(), lengths[group].max()) for group in groups]
    ticks = [f"{low}" if low == high else f"{low} to\n{high}" for low, high in spans]
    passed = {name: np.array(list(map(test, records))) for name, test in tests.items()}
    lines = {name: (ticks, [passed[name][group].mean() for group in groups]) for name in tests}
    return _plot(title, "words in the text", lines)


def _by_cap(runs: list[OwnRun]) -> Plot:
    """For each cap, the run with most texts, and among those the one that certifies most."""
    worst_first = sorted(runs, key=lambda run: (len(run.records), _share(run)))
    shares = {run.cap: _share(run) for run in worst_first}
    caps = sorted(shares)
    ticks = ["no cap" if cap == np.inf else str(cap) for cap in caps]
    title, legend = _names(worst_first[-1])
    lines: Curves = {legend: (ticks, [shares[cap] for cap in caps])}
    return _plot(f"{title} by the cap on swaps ({runs[0].threat_name})", _CAP_AXIS, lines)


def _by_fewest(run: OwnRun) -> Plot:
    """The true figure lies between the two lines, which meet at each cap that was decided."""
    listed = run.figures["certified_by_cap"]
    found = [record.details.get("breaking_swaps") for record in run.records if record.correct]
    breaking = np.array([swaps or np.inf for swaps in found])
    # Where texts are undecided, go one cap further, to show the gap that they leave.
    last = max([len(listed) - (not run.figures["verdicts"]["unknown"]), *filter(None, found)])
    caps = list(range(last + 1 if run.max_swaps is None else min(last, run.max_swaps) + 1))
    title, legend = _names(run)
    lines: Curves = {legend: (caps, [listed.get(str(cap), _share(run)) for cap in caps])}
    unbroken = [(breaking > cap).sum() / len(run.records) for cap in caps]
    if not np.allclose(unbroken, lines[legend][1], rtol=0, atol=1e-9):
        lines = {f"{legend} (at least)": lines[legend], "not broken (at most)": (caps, unbroken)}
    return _plot(f"{title} by the cap on swaps ({run.threat_name})", _CAP_AXIS, lines)


def _by_radius(run: OwnRun) -> Plot:
    radii = np.array([record.details.get("radius", 0.0) for record in run.exposed])
    grid = np.linspace(0, max(radii.max(), 1e-9) * 1.02, 15)
    title, legend = _names(run)
    lines: Curves = {legend: (grid, [(radii > radius).mean() for radius in grid])}
    return _plot(f"{title} by radius", "L2 radius in embedding space", lines)


def _training(epochs: list[dict[str, Any]]) -> Iterator[Plot]:
    def line(key: str) -> tuple[list[int], list[float]]:
        return [epoch["epoch"] for epoch in epochs], [epoch[key] for epoch in epochs]

    if "clean_accuracy" in epochs[0]:
        lines: Curves = {"certified": line("certified_accuracy"), "clean": line("clean_accuracy")}
        yield _plot("Training: held-out rows, by a quick bound", "epoch", lines)
    yield _plot("Training: loss", "epoch", {"loss": line("loss")}, shares=False)


def _plot(title: str, x_label: str, lines: Curves, shares: bool = True) -> Plot:
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "report", "font.size": 9}):
        figure = Figure(figsize=(3.9, 2.7), layout="constrained")
        axes = figure.subplots()
        for (name, (xs, ys)), style in zip(lines.items(), _STYLES, strict=False):
            every = -(-len(xs) // _MOST_MARKERS)
            axes.plot(xs, ys, label=name, markevery=every, clip_on=False, zorder=3, **style)
        axes.set_xlabel(x_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        figure.legend(loc="outside upper center", ncols=len(lines), frameon=False)
        if all(isinstance(xs[0], int) for xs, _ in lines.values()):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if shares:
            axes.set_ylim(0, 1)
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
