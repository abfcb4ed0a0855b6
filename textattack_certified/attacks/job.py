"""An attack as a job for the run loop."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult
from textattack.shared import logger

from ..certification.job import Job, already_lost
from ..certification.jobs import accepted, voting
from ..certification.smoothed import vote
from ..data.selection import Item
from ..models.base import Classifier
from ..models.smoothed import SmoothedClassifier
from ..models.textcnn import TextCNN
from ..results import Record, Verdict
from ..smoothing.votes import generator
from ..support.errors import InputError, brief, nearest
from ..threat.model import ThreatModel
from .recipes import ExactAttack, GeneticAttack, GreedyAttack
from .tfhub import DEFAULT_THRESHOLD, sentence_constraint
from .wrapper import Wrapper

_RECIPES: dict[str, Any] = {"genetic": GeneticAttack, "greedy": GreedyAttack, "exact": ExactAttack}


class AttackJob(Job):
    """Nothing that TextAttack reports is taken on trust: a success is checked and replayed."""

    command = "attack"

    def __init__(
        self, model: Classifier, threat: ThreatModel, search: str, seed: int, **options: Any
    ) -> None:
        if search not in _RECIPES:
            raise InputError(
                f"--search is one of {', '.join(_RECIPES)}. {nearest(search, _RECIPES)}"
            )
        build: dict[str, Any] = {"synonyms": threat.table, "max_swaps": threat.max_swaps}
        settings: dict[str, Any] = {"search": search, "seed": seed}
        handle, threshold = options.pop("use", None), options.pop("use_threshold", None)
        if search == "exact" and handle:
            raise InputError("The exact search cannot obey --use. Choose genetic or greedy.")
        if threshold is not None and not handle:
            raise InputError("--use-threshold needs a sentence encoder. Give one with --use.")
        if handle:
            threshold = DEFAULT_THRESHOLD if threshold is None else threshold
            build["constraints"] = [sentence_constraint(str(handle), threshold)]
            settings |= {"use": str(handle), "use_threshold": threshold}
        if isinstance(model, SmoothedClassifier):
            self._voting = voting(model, options)
            settings |= asdict(self._voting)
        else:
            names = ["float64"] * isinstance(model, TextCNN) + ["budget"] * (search == "exact")
            settings |= accepted(model, options, *names)
        if "budget" in settings:
            build["budget"] = settings["budget"]
        super().__init__(model, threat, **settings)
        self._seed, self._wrapper = seed, Wrapper(model, settings.get("float64", False))
        level = logger.level
        logger.setLevel(logging.ERROR)  # It warns about every class of model that is not its own.
        try:
            self._attack = _RECIPES[search].build(self._wrapper, **build)
        finally:
            logger.setLevel(level)

    def _predict(self, text: str, purpose: str) -> int | None:
        if isinstance(self.model, SmoothedClassifier):
            return vote(self.model, self._voting, text, self._seed, purpose)
        return int(self._wrapper([text]).argmax())

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._one, items)

    def _one(self, item: Item) -> Record:
        own = self._predict(item.text, "predict")
        if verdict := already_lost(item, own):
            return self.record(item, own, verdict)
        try:
            with _seeded(item.text, self._seed):
                result = self._attack.attack(item.text, own)
        except Exception as error:  # One text must not end the run.
            self._attack.clear_cache()
            return self.record(item, own, Verdict.UNKNOWN, error=brief(error))

        details: dict[str, Any] = {"queries": result.num_queries}
        if isinstance(result, SkippedAttackResult):
            details["error"] = "the wrapper's small vote gets the text wrong, so no search ran"
        elif isinstance(result, SuccessfulAttackResult):
            found = result.perturbed_result.attacked_text.text
            if self._predict(found, "confirm") in (own, None):
                details["reason"] = "a success was not confirmed on replay"
            elif violation := self.threat.violation(item.text, found):
                details["error"] = f"the attack won by leaving the threat model: {violation}"
            else:
                return self.record(item, own, Verdict.FALSIFIED, found, **details)
        elif finding := getattr(self._attack.search_method, "record", None):
            details |= finding.details
        return self.record(item, own, Verdict.UNKNOWN, **details)


@contextmanager
def _seeded(text: str, seed: int) -> Iterator[None]:
    """TextAttack's searches draw from NumPy's global generator. Seed it, then put it back."""
    state = np.random.get_state()
    np.random.seed(generator(text, seed, "attack").integers(2**32))
    try:
        yield
    finally:
        np.random.set_state(state)
