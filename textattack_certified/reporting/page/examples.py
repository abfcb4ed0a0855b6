"""The examples that a page shows."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import chain, zip_longest

from ...results import Record, Verdict
from ...support.console import printable
from ...threat.model import Swap, ThreatModel, swaps_between
from ..analysis.crosscheck import Finding
from ..evaluations import Run, Study, example_key

TEXT_CHARACTERS = 600
_CONTEXT_CHARACTERS = 60
_ELLIPSIS = " … "
# About what the page's markup adds to each example, and to each swap in it.
_EXAMPLE_MARKUP_BYTES = 330
_SWAP_MARKUP_BYTES = 30


def swaps_shown(text: str, changed: str, threat: ThreatModel) -> list[Swap] | None:
    """The swaps that make `changed`, inside the threat or not. None if more than words changed."""
    swaps = swaps_between(text, changed, threat.words)
    # Only the threat can follow a swap that brings marks with it, as `Dr.` and `dont'` do.
    return threat.swaps(text, changed) if swaps is None else swaps


@dataclass(eq=False)
class Example:
    """A record of a run. `violation` says how its counterexample left the threat model."""

    study: Study
    run: Run
    record: Record
    violation: str | None = None

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict or Verdict.UNKNOWN

    @property
    def remark(self) -> str:
        if self.violation:
            return f"Outside the threat model: {self.violation}"
        details = self.record.details
        if "broken_by" in details:
            return f"Broken under {details['broken_by']}"
        return details.get("error") or details.get("reason") or ""

    @property
    def threat(self) -> ThreatModel:
        return self.study.threat_for(self.run)

    @property
    def attacker(self) -> str:
        """The threat under which the record was found, or the recipe or log that found it."""
        return self.run.name if self.run.is_unconfined else self.run.threat_name

    @cached_property
    def swaps(self) -> list[Swap] | None:
        """None if the counterexample changes more than words."""
        if self.record.counterexample is None:
            return []
        return swaps_shown(self.record.text, self.record.counterexample, self.threat)

    @cached_property
    def parts(self) -> list[tuple[str, str | None]]:
        """The text in pieces, shortened if long. A piece that was swapped comes with its swap."""
        text = self.record.text

        def shortened(piece: str, head: int, tail: int) -> str:
            if len(text) <= TEXT_CHARACTERS or len(piece) <= head + len(_ELLIPSIS) + tail:
                return piece
            return piece[:head] + _ELLIPSIS + piece[len(piece) - tail :]

        if self.swaps is None:
            changed = (self.record.counterexample or "")[: 2 * TEXT_CHARACTERS]
            return [(shortened(text, TEXT_CHARACTERS, 0), changed)]
        parts: list[tuple[str, str | None]] = []
        end = 0
        for swap in self.swaps:
            between = shortened(text[end : swap.start], _CONTEXT_CHARACTERS, _CONTEXT_CHARACTERS)
            parts += [(between, None), (swap.old, swap.new)]
            end = swap.stop
        kept = _CONTEXT_CHARACTERS if self.swaps else TEXT_CHARACTERS
        return [*parts, (shortened(text[end:], kept, 0), None)]

    def page_bytes(self) -> int:
        """About how much this example adds to the page."""
        record = self.record
        pieces = [self.remark, self.study.name, str(record.label), str(record.prediction)]
        pieces += [old + (new or "") for old, new in self.parts]
        swaps = sum(new is not None for _, new in self.parts)
        markup = _EXAMPLE_MARKUP_BYTES + swaps * _SWAP_MARKUP_BYTES
        return markup + len(escape(printable("".join(pieces))).encode())

    def priority(self) -> tuple[bool, bool, bool, float]:
        """A counterexample says most, then a proof, then a break from outside; then a wide cap."""
        outside = self.violation is not None
        falsified = self.verdict is Verdict.FALSIFIED and not outside
        return falsified, self.verdict is Verdict.CERTIFIED, outside, self.run.cap


def candidates(study: Study, findings: dict[Run, Finding]) -> list[Example]:
    """One example for each text: the record with the highest priority among the study's runs."""
    best: dict[object, Example] = {}
    for run in study.sorted_runs:
        if run.command == "predict":
            continue
        outside = findings[run].outside if run in findings else []
        violations = {id(record): violation for record, violation in outside}
        for record in run.records:
            example = Example(study, run, record, violations.get(id(record)))
            key = (record.index, example_key(record))
            if key not in best or example.priority() > best[key].priority():
                best[key] = example
    return list(best.values())


def choose(
    candidates_of: dict[Study, list[Example]], most_bytes: int
) -> tuple[list[Example], Counter[Verdict]]:
    """Take examples in turn from each model and verdict until the space is used. Count the rest."""
    queues: dict[tuple[Study, Verdict], list[Example]] = {}
    for example in chain.from_iterable(candidates_of.values()):
        queues.setdefault((example.study, example.verdict), []).append(example)
    for queue in queues.values():
        random.Random(0).shuffle(queue)  # Benchmarks are sorted by label.

    shown = []
    left_out: Counter[Verdict] = Counter()
    in_turn = chain.from_iterable(zip_longest(*queues.values()))
    for example in filter(None, in_turn):
        if most_bytes > 0:
            shown.append(example)
            most_bytes -= example.page_bytes()
        else:
            left_out[example.verdict] += 1
    studies = list(candidates_of)
    shown.sort(key=lambda example: (studies.index(example.study), example.record.index))
    return shown, left_out
