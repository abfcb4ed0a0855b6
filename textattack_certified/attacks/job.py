"""An attack as a job for the run loop."""

import logging
import os
import random
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult
from textattack.constraints.pre_transformation import InputColumnModification
from textattack.shared import AttackedText, logger

from ..data.item import Item
from ..models.base import Classifier
from ..results import GOAL_ALREADY_MET, Record, Verdict
from ..runs.job import Job, verdict_if_not_correct
from ..runs.jobs import predictor
from ..runs.options import Options
from ..smoothing.jobs import VOTING_KEYS
from ..smoothing.votes import generator
from ..stock.attack_recipes import BAD_CHARACTERS
from ..support.errors import InputError, brief, nearest
from ..support.pairs import BOTH, FIRST, SECOND, SEPARATOR, texts_of
from ..threats.evasion.model import EVASION
from ..threats.model import ThreatModel
from .stock import describe_attack, stock_attack
from .tfhub import DEFAULT_THRESHOLD, sentence_constraint
from .within_threat import ExactAttack, GeneticAttack, GreedyAttack
from .wrapper import Wrapper

_SEARCHES: dict[str, Any] = {"genetic": GeneticAttack, "greedy": GreedyAttack, "exact": ExactAttack}


class AttackJob(Job[Classifier]):
    """Nothing that TextAttack reports is taken on trust: a success is checked and replayed.

    One of our searches must stay inside `threat`. A stock `recipe` is its own attacker, and its
    records only say where it left `threat`.
    """

    command = "attack"
    accepts = ("budget", *VOTING_KEYS)

    def __init__(
        self,
        model: Classifier,
        threat: ThreatModel,
        options: Options,
        *,
        search: str | None = None,
        recipe: str | None = None,
        use: str | os.PathLike[str] | None = None,
        use_threshold: float | None = None,
    ) -> None:
        super().__init__(model, threat, options)
        self._predictor = predictor(model, replace(options, budget=None))
        self._recipe = recipe
        method = {"search": search} if recipe is None else {"recipe": recipe}
        self.settings = method | {"seed": self.seed} | self._predictor.settings
        level = logger.level
        logger.setLevel(logging.ERROR)  # It warns about every class of model that is not its own.
        try:
            if recipe is None:
                self._attack = self._own_attack(str(search), options.budget, use, use_threshold)
            else:
                with _seeded("", self.seed):
                    self._attack = stock_attack(recipe, model)
                if threat.change:
                    self._keep_to(threat.change)
                self.settings |= describe_attack(self._attack)
        finally:
            logger.setLevel(level)
        search_method = self._attack.search_method
        if hasattr(search_method, "pop_size"):
            self.settings["population"] = search_method.pop_size
            self.settings["iterations"] = search_method.max_iters

    def _keep_to(self, change: str) -> None:
        """A recipe's own rule goes by the columns' names, and so does not apply to ours."""
        if self._recipe == BAD_CHARACTERS:
            raise InputError(f"{BAD_CHARACTERS} disguises one text, and cannot take pairs.")
        if change != BOTH:
            fixed = InputColumnModification([FIRST, SECOND], {FIRST, SECOND} - {change})
            self._attack.pre_transformation_constraints.append(fixed)

    def _example(self, text: str) -> Any:
        """Our searches take a pair as one string, and a stock recipe as two columns."""
        if self._recipe and self.threat.change:
            return OrderedDict(zip((FIRST, SECOND), texts_of(text), strict=True))
        return str(text)

    def _own_attack(
        self, search: str, budget: int | None, use: Any, use_threshold: float | None
    ) -> Any:
        names = [*_SEARCHES, EVASION]
        if search not in _SEARCHES:
            raise InputError(
                f"--search is one of {', '.join(names)}. {nearest(search, names)} "
                "One of TextAttack's recipes is for --recipe."
            )
        if search == "exact" and use:
            raise InputError("The exact search cannot obey --use. Choose genetic or greedy.")
        if search != "exact" and budget is not None:
            raise InputError("--budget does not apply here. Leave it out, or use --search exact.")
        if use_threshold is not None and not use:
            raise InputError("--use-threshold needs a sentence encoder. Give one with --use.")

        options: dict[str, Any] = {}
        if use:
            threshold = DEFAULT_THRESHOLD if use_threshold is None else use_threshold
            options["constraints"] = [sentence_constraint(str(use), threshold)]
            self.settings |= {"use": str(use), "use_threshold": threshold}
        if budget is not None:
            options["budget"] = budget
            self.settings["budget"] = budget
        return _SEARCHES[search].under(self.threat, Wrapper(self.model), **options)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._attack_one, items)

    def _attack_one(self, item: Item) -> Record:
        own = self._predictor.classify(item.text)
        if verdict := verdict_if_not_correct(item, own):
            return self.record(item, own, verdict)
        try:
            with _seeded(item.text, self.seed):
                result = self._attack.attack(self._example(item.text), own)
        except Exception as error:  # One text must not end the run.
            self._attack.clear_cache()
            if self._recipe and self._has_nothing_to_change(item.text):
                return self.record(item, own, Verdict.UNKNOWN, reason="no word may be changed")
            return self.record(item, own, Verdict.UNKNOWN, error=brief(error))

        details: dict[str, Any] = {"queries": result.num_queries}
        if isinstance(result, SkippedAttackResult):
            if self.model.scores([item.text]).argmax() == own:
                details["error"] = GOAL_ALREADY_MET
            else:
                details["error"] = "the wrapper's small vote gets the text wrong, so no search ran"
        elif isinstance(result, SuccessfulAttackResult):
            changed = result.perturbed_result.attacked_text
            found = (
                SEPARATOR.join(changed.tokenizer_input)
                if len(changed.column_labels) > 1
                else changed.text
            )
            return self._success(item, own, found, details)
        elif finding := getattr(self._attack.search_method, "record", None):
            details |= {key: value for key, value in finding.details.items() if key != "threats"}
        return self.record(item, own, Verdict.UNKNOWN, **details)

    def _has_nothing_to_change(self, text: str) -> bool:
        """Most stock searches fail on a text without words, or with stop words alone."""
        attacked = AttackedText(self._example(text))
        return not (attacked.words and self._attack.get_indices_to_order(attacked)[0])

    def _success(self, item: Item, own: int | None, found: str, details: dict[str, Any]) -> Record:
        if self._predictor.classify(found, "confirm") in (own, None):
            reason = "a success was not confirmed on replay"
            return self.record(item, own, Verdict.UNKNOWN, reason=reason, **details)
        attackers = self.threat.attackers
        if violation := self.threat.violation(item.text, found):
            if not self._recipe:
                error = f"the attack won by leaving the threat model: {violation}"
                return self.record(item, own, Verdict.UNKNOWN, error=error, **details)
            details["outside_threat"] = violation
        elif len(attackers) > 1:
            able = (each for each in attackers if not each.violation(item.text, found))
            details["broken_by"] = next(able).name
        return self.record(item, own, Verdict.FALSIFIED, found, **details)


@contextmanager
def _seeded(text: str, seed: int) -> Iterator[None]:
    """TextAttack draws from NumPy's and Python's global generators. Seed them for a while."""
    numpy_state = np.random.get_state()
    python_state = random.getstate()
    drawn = int(generator(text, seed, "attack").integers(2**32))
    np.random.seed(drawn)
    random.seed(drawn)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
