"""Certifying against several attackers, with a job for each."""

from collections.abc import Iterable, Iterator, Sequence

from ..data.item import Item
from ..models.base import Classifier
from ..results import Record, joint_record
from ..threats.model import ThreatModel
from .job import Job
from .options import Options


class JointCertifier(Job[Classifier]):
    """A text is certified only if it survives each attacker. Each gets a verdict of its own.

    Smoothing needs no higher confidence for this: a joint certificate that is false contains a
    false one against a particular attacker, which is as rare as ever.
    """

    def __init__(self, threat: ThreatModel, jobs: Sequence[Job]) -> None:
        super().__init__(jobs[0].model, threat, Options(jobs[0].seed))
        self._jobs = jobs
        self.settings = {key: value for job in jobs for key, value in job.settings.items()}
        self.settings.pop("tricks", None)  # Their figures are about one attacker.
        self.chunk_characters = jobs[0].chunk_characters

    def announce(self, items: Iterable[Item]) -> None:
        for job in self._jobs:
            job.announce(items)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        names = [job.threat.name for job in self._jobs]
        for records in zip(*(job.decide(items) for job in self._jobs), strict=True):
            yield joint_record(dict(zip(names, records, strict=True)))
