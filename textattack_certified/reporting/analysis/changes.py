"""Two runs of `certify` on the same data: which texts lost their certificate, and which gained."""

from collections import defaultdict
from typing import Any

from ...results import Verdict
from ..evaluations import Run, Study
from ..wording import counted

_LEVEL = 0.05


def changes(studies: list[Study]) -> list[dict[str, Any]]:
    """One comparison for each data set that has exactly two, from the first given to the second."""
    by_data: dict[str | None, list[tuple[Study, Run]]] = defaultdict(list)
    for study in studies:
        runs = [run for run in study.runs if run.command == "certify"]
        by_data[study.data_fingerprint] += [(study, run) for run in runs]
    found = (_compared(*pairs) for pairs in by_data.values() if len(pairs) == 2)
    return [change for change in found if change["examples"]]


def _compared(first: tuple[Study, Run], second: tuple[Study, Run]) -> dict[str, Any]:
    """On the rows that both have. The test is McNemar's, exact and two-sided."""
    earlier = {record.index: record.verdict is Verdict.CERTIFIED for record in first[1].records}
    shared = [record for record in second[1].records if record.index in earlier]
    kept = 0
    lost = []
    gained = []
    for record in shared:
        is_certified = record.verdict is Verdict.CERTIFIED
        if earlier[record.index] and is_certified:
            kept += 1
        elif is_certified:
            gained.append(record.index)
        elif earlier[record.index]:
            whole = record.to_dict()
            lost.append({key: whole[key] for key in ("index", "text", "verdict", "counterexample")})

    p_value = 1.0
    if lost or gained:
        from scipy.stats import binomtest

        p_value = float(binomtest(len(lost), len(lost) + len(gained)).pvalue)
    threats_differ = first[1].threat_key != second[1].threat_key
    return {
        "data": first[0].data,
        "before": _name(*first, threats_differ),
        "after": _name(*second, threats_differ),
        "examples": len(shared),
        "certified_before": (kept + len(lost)) / max(len(shared), 1),
        "certified_after": (kept + len(gained)) / max(len(shared), 1),
        "lost": lost,
        "gained": gained,
        "p_value": p_value,
        "significant": p_value < _LEVEL,
    }


def _name(study: Study, run: Run, with_threat: bool) -> str:
    return f"{study.name}, {run.name}" + f" under {run.threat_name}" * with_threat


def describe_change(change: dict[str, Any]) -> str:
    p_value = change["p_value"]
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return (
        f"Of the {counted(change['examples'], 'text')} in both, {len(change['lost']):,} lost their "
        f"certificate and {len(change['gained']):,} gained one: from "
        f"{change['certified_before']:.2%} to {change['certified_after']:.2%} certified. The "
        f"difference is {'' if change['significant'] else 'not '}significant at the {_LEVEL:.0%} "
        f"level (McNemar's exact test, {chance})."
    )
