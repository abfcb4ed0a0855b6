"""A filter's attacker wants one thing: that a flagged text passes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..data.item import Item
from ..models.base import Classifier
from ..results import Record, Verdict
from ..runs.job import Job
from ..runs.jobs import predictor
from ..runs.options import Options


class OneSided(Job[Classifier]):
    """The texts to flag go to `job`. A harmless one has no attacker, so it is only classified.

    A text without a label is harmless if the model does not flag it.
    """

    def __init__(self, job: Job, model: Classifier, flag: int, options: Options) -> None:
        super().__init__(model, job.threat, Options(job.seed))
        self._job = job
        self._flag = flag
        self._predictor = predictor(job.model, options.of_votes())
        self.command = job.command  # type: ignore[misc]  # It stands in for any job.
        self.settings = job.settings | {"flag": model.labels.values[flag]}
        self.chunk_characters = job.chunk_characters

    def _to_catch(self, items: Iterable[Item]) -> Iterator[Item]:
        own = (item for item in items if item.target in (self._flag, None))
        return (item._replace(target=self._flag) for item in own)

    def announce(self, items: Iterable[Item]) -> None:
        self._job.announce(list(self._to_catch(items)))

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        if self.command == "predict":
            yield from self._job.decide(items)
            return
        to_catch = list(self._to_catch(items))
        harmless = [item for item in items if item.target not in (self._flag, None)]
        decided = iter(self._job.decide(to_catch) if to_catch else ())
        predicted = iter(self._predictor.decide(harmless) if harmless else ())
        for item in items:
            if item.target == self._flag:
                yield next(decided)
            elif item.target is not None:
                yield self._harmless(next(predicted))
            elif (record := replace(next(decided), label=None)).verdict is Verdict.MISCLASSIFIED:
                yield self._harmless(replace(record, details=self.model.record_details(item.text)))
            else:
                yield record

    def _harmless(self, record: Record) -> Record:
        verdict = Verdict.PASSED
        if record.prediction is None:
            verdict = Verdict.ABSTAINED
        elif record.prediction == self.settings["flag"]:
            verdict = Verdict.MISCLASSIFIED
        return replace(record, verdict=verdict)
