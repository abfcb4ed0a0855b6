"""The figures of a run that asks whether texts are flagged, or that tries named tricks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..support.label_values import Label

# The name under `tricks` of the figure that all of them leave, alone or together.
COMBINED = "combined"
_NORMAL_QUANTILE = 1.959964  # Leaves 2.5% above it.


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` sampled texts.

    scipy.stats has it too, and takes longer to import than a whole report takes.
    """
    if not count:
        return 0.0, 1.0
    weight = _NORMAL_QUANTILE**2 / count
    centre = (share + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(0.0, centre - radius), min(1.0, centre + radius)


def figures_of(
    counts: Counter[Any],
    by_class: Mapping[str, Counter[Any]],
    flag: Label | None,
    command: str,
    tricks: Sequence[str],
) -> dict[str, Any]:
    """What a summary gains. Without a class to flag, the tricks are tried on every text."""
    if flag is None:
        return {"tricks": _left_by(tricks, counts)}
    return {"filter": _filter_figures(by_class, flag, command, tricks)}


def _filter_figures(
    by_class: Mapping[str, Counter[Any]], flag: Label, command: str, tricks: Sequence[str]
) -> dict[str, Any]:
    """A summary's `filter`, from the counts of each class's texts. A share of no texts is None."""
    caught = by_class.get(str(flag), Counter())
    harmless = sum((each for name, each in by_class.items() if name != str(flag)), Counter[Any]())
    # An abstention on a harmless text has not let it pass.
    alarms = harmless["predicted", flag] + harmless["predicted", None]
    counts = {
        "recall": (caught["correct"], caught["examples"]),
        "certified_recall": (caught["certified"], caught["examples"] * (command == "certify")),
        "false_alarms": (alarms, harmless["examples"]),
    }
    if command == "attack":
        counts["attacked_recall"] = caught["survived"], caught["examples"]
    shares = {name: count / total if total else None for name, (count, total) in counts.items()}
    intervals = {
        name: [round(end, 6) for end in interval(count / total, total)]
        for name, (count, total) in counts.items()
        if total
    }
    sizes = {"texts_to_flag": caught["examples"], "harmless_texts": harmless["examples"]}
    figures = {"flag": flag, **shares, **sizes, "intervals": intervals}
    return figures | ({"tricks": _left_by(tricks, caught)} if tricks else {})


def _left_by(tricks: Sequence[str], counts: Counter[Any]) -> dict[str, float | None]:
    """The share of the texts that are right, and that each trick does not get past."""
    standing = counts["survived"] + counts["falsified"]
    left = {name: standing - counts["trick", name] for name in tricks}
    left[COMBINED] = counts["survived"]
    return {
        name: n / counts["examples"] if counts["examples"] else None for name, n in left.items()
    }
