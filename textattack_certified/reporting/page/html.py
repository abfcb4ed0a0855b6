"""The page, and the examples that it shows."""

import random
from collections import Counter
from datetime import date
from functools import cached_property
from html import escape
from itertools import chain, zip_longest

from ...models.versions import versions
from ...results import Record, Verdict
from ...stock.wording import covered_changes
from ...support.console import printable
from ...threats.model import ThreatModel
from ..analysis.changes import describe_change
from ..analysis.counterexamples import in_pieces, swaps_in
from ..contents import ReportContents
from ..evaluations import Evaluation, ReportedRun, example_key
from ..tables import text as tables
from ..wording import phrases_left_out, shown_disguise, visible
from .plots import plots
from .provenance import provenance
from .templates import render

_TEXT_CHARACTERS = 600
_CONTEXT_CHARACTERS = 60
_ELLIPSIS = " … "
# About what the page's markup adds to each example, and to each swap in it.
_EXAMPLE_MARKUP_BYTES = 330
_SWAP_MARKUP_BYTES = 30
# The texts that lost a certificate may add a tenth to the examples, at about this much each.
_LOST_TEXT_BYTES = 400


def report_html(contents: ReportContents, example_bytes: int, by_data: bool) -> str:
    """The page, with as many examples as fit in `example_bytes`."""
    shown, left_out = _choose(contents.evaluations if contents.has_texts else [], example_bytes)
    return render(
        "report.html",
        contents=contents,
        by_data=contents.by_data if by_data else [],
        examples=shown,
        left_out=left_out,
        verdicts=[each for each in Verdict if any(e.verdict is each for e in shown)],
        lost_shown=example_bytes // 10 // _LOST_TEXT_BYTES,
        text_characters=_TEXT_CHARACTERS,
        today=date.today().isoformat(),
        version=versions()["textattack-certified"],
        # What the template calls.
        provenance=provenance,
        tables=tables,
        plots=plots,
        pieces=_shortened_pieces,
        describe_change=describe_change,
        covered_changes=covered_changes,
        phrases_left_out=phrases_left_out,
    )


def _shortened_pieces(record: Record, threat: ThreatModel) -> list[tuple[str, str | None]]:
    """`in_pieces`, with only the surroundings of the swaps if the text is long."""

    def shortened(piece: str, head: int, tail: int = 0) -> str:
        if len(record.text) <= _TEXT_CHARACTERS or len(piece) <= head + len(_ELLIPSIS) + tail:
            return piece
        return piece[:head] + _ELLIPSIS + piece[len(piece) - tail :]

    swaps = swaps_in(record, threat)
    if swaps is None:
        return [(visible(shortened(record.text, _TEXT_CHARACTERS)), shown_disguise(record))]
    *pieces, (end, _) = in_pieces(record.text, swaps)
    context = _CONTEXT_CHARACTERS
    pieces = [
        (shortened(old, context, context) if new is None else old, new) for old, new in pieces
    ]
    end = shortened(end, context if swaps else _TEXT_CHARACTERS)
    return [*pieces, (visible(end) if threat.disguises else end, None)]


class ShownRecord:
    """An example on the page. `violation` says how its counterexample left the threat model."""

    def __init__(
        self, evaluation: Evaluation, run: ReportedRun, record: Record, violation: str | None
    ) -> None:
        self.evaluation = evaluation
        self.run = run
        self.record = record
        self.verdict = record.verdict or Verdict.UNKNOWN
        # A counterexample says most, then a proof, then a break from outside; then a wide cap.
        falsified = self.verdict is Verdict.FALSIFIED and not violation
        self.priority = falsified, self.verdict is Verdict.CERTIFIED, bool(violation), run.cap
        if violation:
            self.remark = f"Outside the threat model: {violation}"
        elif "broken_by" in record.details:
            self.remark = f"Broken under {record.details['broken_by']}"
        elif "used" in record.details:
            self.remark = f"Got past by {', '.join(record.details['used'])}"
        elif passages := record.details.get("passages"):
            self.remark = f"Caught by: {visible(_ELLIPSIS.join(passages)[:_TEXT_CHARACTERS])}"
        else:
            self.remark = record.details.get("error") or record.details.get("reason") or ""

    @cached_property
    def pieces(self) -> list[tuple[str, str | None]]:
        return _shortened_pieces(self.record, self.run.threat)

    def page_bytes(self) -> int:
        """About how much this example adds to the page."""
        texts = [self.remark, self.evaluation.name, f"{self.record.label}{self.record.prediction}"]
        texts += [old + (new or "") for old, new in self.pieces]
        swaps = sum(new is not None for _, new in self.pieces)
        markup = _EXAMPLE_MARKUP_BYTES + swaps * _SWAP_MARKUP_BYTES
        return markup + len(escape(printable("".join(texts))).encode())


def _candidates(evaluation: Evaluation) -> list[ShownRecord]:
    """One example for each text: the record with the highest priority among the runs."""
    best: dict[object, ShownRecord] = {}
    for run in evaluation.sorted_runs:
        if run.command == "predict":
            continue
        violations = {id(record): violation for record, violation in run.cross_check.outside}
        for record in run.records:
            example = ShownRecord(evaluation, run, record, violations.get(id(record)))
            key = (record.index, example_key(record))
            if key not in best or example.priority > best[key].priority:
                best[key] = example
    return list(best.values())


def _choose(
    evaluations: list[Evaluation], most_bytes: int
) -> tuple[list[ShownRecord], Counter[Verdict]]:
    """Take examples in turn from each model and verdict until the space is used. Count the rest."""
    queues: dict[tuple[Evaluation, Verdict], list[ShownRecord]] = {}
    for example in chain.from_iterable(map(_candidates, evaluations)):
        queues.setdefault((example.evaluation, example.verdict), []).append(example)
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
    shown.sort(key=lambda each: (evaluations.index(each.evaluation), each.record.index))
    return shown, left_out
