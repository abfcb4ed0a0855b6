"""Certifying any classifier as it is, by asking it about every string."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...data.item import Item
from ...models.base import Classifier
from ...results import EXHAUSTIVE, Record, Verdict
from ...runs.job import Job, verdict_if_not_correct
from ...runs.options import Options
from ...support.arrays import Array
from ...support.console import note
from ...support.errors import InputError
from ...threats.model import ThreatModel
from .answers import Answers
from .countdown import Countdown
from .string_search import NOT_NUMBERS, StringSearch

DEFAULT_BUDGET = 100_000
# Earlier texts are served first, until this many strings or characters are waiting for scores.
_ROUND_STRINGS = 512
_ROUND_CHARACTERS = 1_000_000


class _Running:
    """A search that waits for the scores of `request`, or has ended if that is empty."""

    def __init__(self, search: StringSearch, target: int | None, work: int) -> None:
        self.search = search
        self._work = work
        self._steps = search.run(target)
        self.request = next(self._steps)

    def answer(self, scores: Array) -> None:
        try:
            self.request = self._steps.send(scores)
        except StopIteration:
            self.request = []

    @property
    def work_left(self) -> int:
        return self._work - self.search.strings + len(self.request) if self.request else 0


class ExhaustiveCertifier(Job[Classifier]):
    """A text is certified only if the model gave its class to every string under the cap.

    That is a proof about the model as it ran, at its own precision. A model that is seen to be
    random, or to answer by its batch where the margin is narrow, gets `unknown`.
    """

    accepts = ("bound", "budget", "fewest", "device")
    chunk_characters = 45_000

    def __init__(self, model: Classifier, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        budget = options.budget_or(DEFAULT_BUDGET)
        fewest = options.fewest
        if threat.max_swaps is None and not fewest:
            raise InputError(
                "--bound exhaustive asks about every string, so it needs a cap. Add --max-swaps 1 "
                "or 2, or add --fewest to go as far as --budget allows."
            )
        if options.device is not None:
            model.move_to(options.device)
        self.settings = {"bound": EXHAUSTIVE, "budget": budget}
        if fewest:
            self.settings["fewest"] = True
        self._budget = budget
        self._fewest = fewest
        self._answers = Answers(model)
        self._countdown = Countdown(threat, budget)

    def announce(self, items: Iterable[Item]) -> None:
        self._countdown.announce(items)
        if self._answers.is_random:
            note(
                "The model gives one string different scores, so no text can be certified. If that "
                "is dropout, call eval() on it. To certify its vote, use --bound smoothing."
            )

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        running = {}
        for text, target in dict.fromkeys((item.text, item.target) for item in items):
            search = StringSearch(text, self.threat, self._answers, self._budget, self._fewest)
            running[text, target] = _Running(search, target, self._countdown.work(text))

        def work_left() -> int:
            return sum(each.work_left for each in running.values())

        self._countdown.start_chunk(max((item.row for item in items), default=0), work_left())
        for item in items:
            current = running[item.text, item.target]
            while current.request:
                self._serve([each for each in running.values() if each.request])
                self._countdown.update(work_left())
            yield self._record_of(item, current.search)

    def _serve(self, waiting: Sequence[_Running]) -> None:
        """Give scores to the first search, and to the next ones if they may share its batches."""
        served = []
        rows: dict[str, int] = {}
        for each in waiting if self._answers.shares_batches else waiting[:1]:
            served.append(each)
            for string in each.request:
                rows.setdefault(string, len(rows))
            if len(rows) >= _ROUND_STRINGS or sum(map(len, rows)) >= _ROUND_CHARACTERS:
                break
        scores = self._answers.together(list(rows))
        for each in served:
            each.answer(scores[[rows[string] for string in each.request]])

    def _record_of(self, item: Item, search: StringSearch) -> Record:
        if search.own is None:
            return self.record(item, None, Verdict.ABSTAINED, reason=NOT_NUMBERS)
        if verdict := verdict_if_not_correct(item, search.own):
            return self.record(item, search.own, verdict)

        counterexample = search.counterexample
        details: dict[str, Any] = {}
        if counterexample is not None:
            verdict = Verdict.FALSIFIED
        elif search.proved == search.cap and not search.doubt:
            verdict = Verdict.CERTIFIED
            details["proof"] = EXHAUSTIVE
        else:
            verdict = Verdict.UNKNOWN
            details["reason"] = search.doubt or (
                f"it stands for more strings than the budget of {self._budget:,}; raise --budget"
            )
        if self._fewest or verdict is Verdict.UNKNOWN:
            details["safe_swaps"] = search.proved
        if self._fewest:
            swaps = counterexample and self.threat.swaps(item.text, counterexample)
            details["breaking_swaps"] = len(swaps) if swaps else None
        if self._fewest or verdict is not Verdict.FALSIFIED:
            details["strings"] = search.counts[search.proved]
        details["queries"] = search.queries
        return self.record(item, search.own, verdict, counterexample, **details)
