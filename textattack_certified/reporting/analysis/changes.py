"""Two runs of `certify` on the same data: which texts lost their certificate, and which gained."""

from collections import defaultdict
from typing import TypedDict

from ...results import Verdict
from ..evaluations import Evaluation, OwnRun
from ..wording import counted
from .counterexamples import RecordTexts, texts_of_record

_LEVEL = 0.05


class LostCertificate(RecordTexts):
    verdict: str


class ChangeRow(TypedDict):
    """An entry of `Report.changes`."""

    data: str
    before: str
    after: str
    examples: int
    certified_before: float
    certified_after: float
    lost: list[LostCertificate]
    gained: list[int]
    p_value: float
    significant: bool


def changes(evaluations: list[Evaluation], has_texts: bool) -> list[ChangeRow]:
    """One comparison for each data set that has exactly two, from the first given to the second."""
    by_data: dict[str, list[tuple[Evaluation, OwnRun]]] = defaultdict(list)
    for each in evaluations:
        in_order = sorted(each.certify_runs, key=each.runs.index)
        by_data[each.data_fingerprint] += [(each, run) for run in in_order]
    found = (_compared(pairs, has_texts) for pairs in by_data.values() if len(pairs) == 2)
    return [change for change in found if change["examples"]]


def _compared(pairs: list[tuple[Evaluation, OwnRun]], has_texts: bool) -> ChangeRow:
    """On the rows that both have. The test is McNemar's, exact and two-sided."""
    (evaluation, first), (_, second) = pairs
    shared = {each.index for each in first.exposed} & {each.index for each in second.exposed}
    before, after = (
        shared & {record.index for record in run.records if record.verdict is Verdict.CERTIFIED}
        for run in (first, second)
    )
    lost = [
        LostCertificate(**texts_of_record(each), verdict=str(each.verdict))
        for each in second.records
        if each.index in before and each.index not in after
    ]
    for each in () if has_texts else lost:
        each.update({"text": "", "counterexample": None})
    p_value = 1.0
    if before != after:
        from scipy.stats import binomtest

        p_value = float(binomtest(len(lost), len(before ^ after)).pvalue)
    threats_differ = first.threat_key != second.threat_key
    names = [
        f"{each.name}, {run.name}" + f" under {run.threat_name}" * threats_differ
        for each, run in pairs
    ]
    return {
        "data": evaluation.data,
        "before": names[0],
        "after": names[1],
        "examples": len(shared),
        "certified_before": len(before) / max(len(shared), 1),
        "certified_after": len(after) / max(len(shared), 1),
        "lost": lost,
        "gained": sorted(after - before),
        "p_value": p_value,
        "significant": p_value < _LEVEL,
    }


def describe_change(change: ChangeRow) -> str:
    p_value = change["p_value"]
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return (
        f"Of the {counted(change['examples'], 'text')} in both, {len(change['lost']):,} lost their "
        f"certificate and {len(change['gained']):,} gained one: from "
        f"{change['certified_before']:.2%} to {change['certified_after']:.2%} certified. The "
        f"difference is {'' if change['significant'] else 'not '}significant at the {_LEVEL:.0%} "
        f"level (McNemar's exact test, {chance})."
    )
