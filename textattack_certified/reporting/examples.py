"""The examples that a page shows, and the swaps that break a model most often."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import chain, zip_longest

from ..results import Record, Verdict
from ..support.console import printable
from ..threat.model import Swap, swaps_between
from ..threat.words import splitter
from .crosscheck import Finding
from .studies import Run, Study, claim

TEXT_CHARACTERS = 600
_CONTEXT_CHARACTERS = 60
_MARKUP_BYTES = 330
_SWAPS_LISTED = 15


@dataclass(frozen=True)
class Shown:
    """`parts` are pairs of the original's text and, for a swap, what replaced it."""

    study: Study
    record: Record
    verdict: Verdict
    source: str
    parts: list[tuple[str, str | None]]
    remark: str


def _swaps(record: Record, run: Run) -> list[Swap] | None:
    marks = run.summary.get("threat_model", {}).get("words", "textattack") != "textattack"
    return swaps_between(record.text, record.counterexample or record.text, splitter(marks))


def _decisive(study: Study, findings: dict[Run, Finding]) -> list[tuple[Record, Run, str]]:
    """Each text's most telling record: a counterexample, else a proof under the widest cap."""
    best: dict[object, tuple[tuple[int, float], Record, Run, str]] = {}
    for run in study.runs:
        outside = {id(r): why for r, why in findings[run].outside} if run in findings else {}
        for record in run.records if run.command != "predict" else ():
            rank = {Verdict.FALSIFIED: 3, Verdict.CERTIFIED: 2}.get(
                record.verdict or Verdict.UNKNOWN, 0
            )
            remark = record.details.get("error") or record.details.get("reason") or ""
            if id(record) in outside:
                rank, remark = 1, f"Outside the threat model: {outside[id(record)]}"
            merit = (rank, (float("inf") if run.max_swaps is None else run.max_swaps))
            key = (record.index, claim(record))
            if key not in best or merit > best[key][0]:
                best[key] = (merit, record, run, remark)
    return [found[1:] for found in best.values()]


def _parts(record: Record, swaps: list[Swap] | None) -> list[tuple[str, str | None]]:
    text, long = record.text, len(record.text) > TEXT_CHARACTERS

    def cut(piece: str, head: int, tail: int) -> str:
        if not long or len(piece) <= head + tail + 3:
            return piece
        return f"{piece[:head]} … {piece[len(piece) - tail :]}"

    if swaps is None:
        return [
            (cut(text, TEXT_CHARACTERS, 0), (record.counterexample or "")[: 2 * TEXT_CHARACTERS])
        ]
    parts: list[tuple[str, str | None]] = []
    end = 0
    for swap in swaps:
        parts += [(cut(text[end : swap.start], _CONTEXT_CHARACTERS, _CONTEXT_CHARACTERS), None)]
        parts.append((swap.old, swap.new))
        end = swap.stop
    return [*parts, (cut(text[end:], _CONTEXT_CHARACTERS if swaps else TEXT_CHARACTERS, 0), None)]


def choose(
    studies: list[Study], findings: dict[Run, Finding], most_bytes: int
) -> tuple[list[Shown], Counter[Verdict]]:
    """Take examples in turn from each model and verdict until the space is used. Count the rest."""
    queues: dict[tuple[Study, Verdict], list[tuple[Study, Record, Run, str]]] = {}
    for study in studies:
        for record, run, remark in _decisive(study, findings):
            verdict = record.verdict or Verdict.UNKNOWN
            queues.setdefault((study, verdict), []).append((study, record, run, remark))
    shown, left_out = [], Counter[Verdict]()
    # Benchmarks are sorted by label, so a fixed scramble of the rows gives a fairer part.
    scrambled = (
        sorted(q, key=lambda entry: entry[1].index * 2654435761 % 2**32) for q in queues.values()
    )
    for study, record, run, remark in filter(None, chain.from_iterable(zip_longest(*scrambled))):
        verdict = record.verdict or Verdict.UNKNOWN
        if most_bytes <= 0:
            left_out[verdict] += 1
            continue
        parts = _parts(record, _swaps(record, run))
        shown.append(Shown(study, record, verdict, run.name, parts, remark))
        pieces = [remark, study.model["name"], str(record.label), str(record.prediction)]
        pieces += [old if new is None else old + new + " " * 30 for old, new in parts]
        most_bytes -= _MARKUP_BYTES + len(escape(printable("".join(pieces))).encode())
    shown.sort(key=lambda example: (studies.index(example.study), example.record.index))
    return shown, left_out


def common_swaps(study: Study, findings: dict[Run, Finding]) -> list[tuple[str, str, int]]:
    """Each swap with the number of texts in whose counterexample it stands."""

    def swaps() -> Iterator[tuple[str, str]]:
        for record, run, remark in _decisive(study, findings):
            if record.counterexample is not None and not remark:
                yield from sorted(
                    {(s.old.lower(), s.new.lower()) for s in _swaps(record, run) or []}
                )

    return [(old, new, count) for (old, new), count in Counter(swaps()).most_common(_SWAPS_LISTED)]
