"""What `--flag`, `--threshold` and `--normalise` make of a model and of a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ..labels import Label, plain_value
from ..models.base import Classifier
from ..runs.job import Job
from ..runs.options import Options
from ..support.errors import InputError, excerpt
from ..threats.evasion.normalising import Normaliser
from .adapted import Adapted
from .one_sided import OneSided


@dataclass(frozen=True)
class Question:
    """The keywords of `certify` that say what is asked of a model."""

    flag: Label | None = None
    threshold: float | None = None
    normalise: bool = False

    def __post_init__(self) -> None:
        least = self.threshold
        if least is not None and (not isinstance(least, Real) or not 0 < float(least) < 1):
            raise InputError(f"--threshold is a probability between 0 and 1, and not {least}.")

    def model(self, base: Classifier, normaliser: Normaliser | None = None) -> Classifier:
        """The model whose answers the run is about."""
        flag = self._flag_of(base)
        if self.normalise and base.threat.change:
            raise InputError(
                "--normalise is for single texts, and cannot take pairs. Leave it out."
            )
        if self.normalise and normaliser is None:
            from ..threats.evasion.lookalikes import installed_normaliser

            normaliser = installed_normaliser()
        if self.normalise or self.threshold or (flag is not None and base.scores_each_label):
            return Adapted(base, flag, self.threshold and float(self.threshold), normaliser)
        return base

    def _flag_of(self, base: Classifier) -> Label | None:
        own = None if base.flag is None else base.labels.values[base.flag]
        if self.flag is None and own is None:
            base.refuse_several_labels()
            if self.threshold is not None:
                raise InputError("--threshold is on one class's probability. Name it with --flag.")
            return None
        flag: Any = own if self.flag is None else plain_value(self.flag)
        if flag not in base.labels:
            known = ", ".join(map(excerpt, [*base.labels.values, *base.labels.names][:30]))
            raise InputError(
                f"--flag is one of the model's classes, {known}, and not {excerpt(flag)}."
            )
        if own is not None and base.labels.index(flag) != base.flag:
            raise InputError(f"{base.name} is a filter for {excerpt(own)}. Leave out --flag.")
        return base.labels.values[base.labels.index(flag)]

    def flag_in(self, model: Classifier) -> int | None:
        """The class to catch, among those of what `model` returned."""
        if model.flag is not None or self.flag is None:
            return model.flag
        return model.labels.index(self.flag)

    def job(self, job: Job, model: Classifier, options: Options) -> Job:
        """`job` runs on `model`, on its smoothed copy, or on its `with_own_proofs`."""
        flag = self.flag_in(model)
        if flag is not None:
            has_own_proofs = isinstance(model, Adapted) and job.model.kind == model.base.kind
            job = OneSided(job, model if has_own_proofs else job.model, flag, options)
            job.settings |= {"own_proofs": True} if has_own_proofs else {}
        given = {"threshold": self.threshold and float(self.threshold), "normalise": self.normalise}
        job.settings = job.settings | {key: value for key, value in given.items() if value}
        return job


def adapted_as_in(
    described: Mapping[str, Any], base: Classifier, normaliser: Normaliser | None = None
) -> Classifier:
    """The model of a summary, from the one that the user gave."""
    steps = described.get("adapted")
    if steps is None:
        return base
    question = Question(steps["flag"], steps["threshold"], bool(steps["normaliser"]))
    return question.model(base, normaliser)
