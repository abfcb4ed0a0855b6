"""The three attacks, each held to one threat model."""

import copy
from collections.abc import Sequence
from typing import Any

from textattack import Attack
from textattack.attack_recipes import AttackRecipe
from textattack.attack_results import FailedAttackResult
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.constraints.overlap import LevenshteinEditDistance, MaxWordsPerturbed
from textattack.constraints.pre_transformation import MaxNumWordsModified, RepeatModification
from textattack.goal_functions import UntargetedClassification
from textattack.models.wrappers import ModelWrapper
from textattack.search_methods import GreedyWordSwapWIR
from textattack.shared import AttackedText

from ..models.base import Classifier, own_classifier
from ..runs.jobs import certifier
from ..runs.options import Options
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..support.errors import InputError
from ..threats.model import ThreatModel
from .exact import ExactSearch
from .genetic import GeneticSearch
from .text import SpanText
from .transformations import transformation_of


def _threat(wrapper: ModelWrapper, choice: ThreatChoice) -> ThreatModel:
    """A wrapper around a model of ours is attacked under that model's threat, unless told not."""
    inner = getattr(wrapper, "model", None)
    is_ours = isinstance(inner, Classifier) and not inner.external
    return choice.resolve(wrapper.model.threat if is_ours else None)


def _limits(attacker: ThreatModel) -> list[Any]:
    """The constraints that keep one attacker to its cap and its edit distance."""
    limits: list[Any] = []
    if attacker.max_swaps is not None:
        limits.append(MaxNumWordsModified(attacker.max_swaps))
    if attacker.max_swaps:  # A crossover joins the swaps of two texts.
        limits.append(MaxWordsPerturbed(max_num_words=attacker.max_swaps))
    if attacker.rules and attacker.rules.max_distance is not None:
        limits.append(LevenshteinEditDistance(attacker.rules.max_distance))
    return limits


class _ThreatAttack(AttackRecipe):
    """An untargeted attack that makes only the strings of one threat model.

    Several attackers are tried one after another, each with the whole search, until one succeeds.
    """

    def __init__(
        self,
        wrapper: ModelWrapper,
        threat: ThreatModel,
        search: Any,
        constraints: Sequence[Constraint | PreTransformationConstraint],
    ) -> None:
        for attacker in threat.attackers:
            if attacker.disguises and not attacker.table.synonyms and not attacker.rules:
                raise InputError(
                    f"This search swaps words, and {attacker.name} has no swaps. Use --search "
                    "evasion, or a threat such as evasion+typos."
                )
        # A constraint of the user's might forbid the one swap that stands for a reading.
        model = None if constraints else own_classifier(wrapper)
        several = len(threat.attackers) > 1
        limits = [RepeatModification(), *([] if several else _limits(threat))]
        swap = transformation_of(threat, model)
        super().__init__(UntargetedClassification(wrapper), [*limits, *constraints], swap, search)
        self._threat = threat
        self._built_from = [swap, search, *limits]
        # The verifier takes the attackers one by one itself.
        in_turn = threat.attackers if several and not isinstance(search, ExactSearch) else ()
        self._turns = [(each, transformation_of(each, model)) for each in in_turn]

    @property
    def threat_model(self) -> ThreatModel | None:
        """What this attack stays inside, or None once a part that keeps it there is gone."""
        parts = [self.transformation, self.search_method, *self._all_constraints()]
        return self._threat if all(part in parts for part in self._built_from) else None

    def _all_constraints(self) -> list[Any]:
        return self.pre_transformation_constraints + self.constraints

    def attack(self, example: Any, ground_truth_output: Any) -> Any:
        text = example if isinstance(example, AttackedText) else AttackedText(example)
        if hasattr(ground_truth_output, "item"):  # TextAttack fails on NumPy's integers.
            ground_truth_output = ground_truth_output.item()
        if not self._turns:
            return super().attack(_split_once(text, self._threat), ground_truth_output)

        goal = self.goal_function
        budget = goal.query_budget
        queries = 0
        try:
            for attacker, swap in self._turns:
                goal.query_budget = budget - queries
                alone = self._alone(attacker, swap)
                result = alone.attack(_split_once(text, attacker), ground_truth_output)
                queries += result.num_queries
                if not isinstance(result, FailedAttackResult) or queries >= budget:
                    break
        finally:
            goal.query_budget = budget
        result.num_queries = result.perturbed_result.num_queries = queries
        return result

    def _alone(self, attacker: ThreatModel, swap: Any) -> Attack:
        """One attacker, with this attack's goal, search and constraints as they stand."""
        constraints = [*self._all_constraints(), *_limits(attacker)]
        search = copy.copy(self.search_method)
        if isinstance(search, GeneticSearch) and _limits(attacker):
            search.post_crossover_check = True
        return Attack(self.goal_function, constraints, swap, search)


def _split_once(text: AttackedText, threat: ThreatModel) -> AttackedText:
    covered = threat.reason_not_covered(text.text) is None
    # TextAttack's own words would be those of both texts of a pair.
    return SpanText.of(text, threat.words) if covered or threat.change else text


class GeneticAttack(_ThreatAttack):
    """Alzantot et al.'s search, with a population of 60 and 40 iterations.

    It makes only strings of the threat model, and draws and counts queries as TextAttack's own
    search does. A failure proves nothing.

    Example:
        >>> from textattack_certified.attacks import GeneticAttack
        >>> wrapper = tac.load("runs/demo/model").wrapper()
        >>> attack = GeneticAttack.build(wrapper, synonyms={"good": ["bad"]})
        >>> attack.attack("A good film", 1).perturbed_text()
        'A bad film'
    """

    @staticmethod
    def build(
        model_wrapper: ModelWrapper,
        *,
        threat: ThreatSource | None = None,
        synonyms: TableSource | None = None,
        max_swaps: int | None = None,
        constraints: Sequence[Constraint | PreTransformationConstraint] = (),
    ) -> "GeneticAttack":
        """Make the attack.

        Args:
            model_wrapper: Any TextAttack `ModelWrapper`.
            threat: As for `certify`. It defaults to that of a model of ours, or else to
                TextAttack's table. Several attackers are tried in turn, each alone.
            synonyms: A table, in the place of `threat`.
            max_swaps: The cap on swaps. It defaults to that of a model of ours, or else to none.
            constraints: Further TextAttack constraints.
        """
        chosen = _threat(model_wrapper, ThreatChoice(threat, synonyms, max_swaps))
        return GeneticAttack.under(chosen, model_wrapper, constraints)

    @classmethod
    def under(
        cls,
        threat: ThreatModel,
        wrapper: ModelWrapper,
        constraints: Sequence[Constraint | PreTransformationConstraint] = (),
    ) -> "GeneticAttack":
        # Without constraints, a child of two allowed texts is always allowed.
        checked = bool(constraints or (len(threat.attackers) == 1 and _limits(threat)))
        search = GeneticSearch(pop_size=60, max_iters=40, post_crossover_check=checked)
        return cls(wrapper, threat, search, constraints)


class GreedyAttack(_ThreatAttack):
    """TextAttack's word-importance search. It makes only strings of the threat model.

    Example:
        >>> from textattack_certified.attacks import GreedyAttack
        >>> wrapper = tac.load("runs/demo/model").wrapper()
        >>> attack = GreedyAttack.build(wrapper, synonyms={"good": ["bad"]}, max_swaps=1)
        >>> attack.attack("A good film", 1).perturbed_text()
        'A bad film'
    """

    @staticmethod
    def build(
        model_wrapper: ModelWrapper,
        *,
        threat: ThreatSource | None = None,
        synonyms: TableSource | None = None,
        max_swaps: int | None = None,
        constraints: Sequence[Constraint | PreTransformationConstraint] = (),
    ) -> "GreedyAttack":
        """Make the attack.

        Args:
            model_wrapper, threat, synonyms, max_swaps, constraints: As for `GeneticAttack.build`.
        """
        chosen = _threat(model_wrapper, ThreatChoice(threat, synonyms, max_swaps))
        return GreedyAttack.under(chosen, model_wrapper, constraints)

    @classmethod
    def under(
        cls,
        threat: ThreatModel,
        wrapper: ModelWrapper,
        constraints: Sequence[Constraint | PreTransformationConstraint] = (),
    ) -> "GreedyAttack":
        return cls(wrapper, threat, _GreedySearch(), constraints)


class _GreedySearch(GreedyWordSwapWIR):
    def perform_search(self, initial_result: Any) -> Any:
        if not self.get_indices_to_order(initial_result.attacked_text)[0]:
            return initial_result  # The stock search fails where no word may change.
        return super().perform_search(initial_result)


class ExactAttack(_ThreatAttack):
    """The verifier as an attack. If a counterexample exists, it finds one within its budget.

    Example:
        >>> from textattack_certified.attacks import ExactAttack
        >>> wrapper = tac.load("runs/demo/model").wrapper()
        >>> attack = ExactAttack.build(wrapper, synonyms={"good": ["fine", "bad"]})
        >>> attack.attack("A good film", 1).perturbed_text()
        'A bad film'
    """

    @staticmethod
    def build(
        model_wrapper: ModelWrapper,
        *,
        threat: ThreatSource | None = None,
        synonyms: TableSource | None = None,
        max_swaps: int | None = None,
        budget: int | None = None,
    ) -> "ExactAttack":
        """Make the attack.

        Args:
            model_wrapper: The very object that `Model.wrapper()` gave for a TextCNN.
            threat, synonyms, max_swaps: As for `GeneticAttack.build`.
            budget: The nodes that the search may spend on a text (2,000).
        """
        _searchable_model(model_wrapper)  # Before a table is fetched in vain.
        chosen = _threat(model_wrapper, ThreatChoice(threat, synonyms, max_swaps))
        return ExactAttack.under(chosen, model_wrapper, budget)

    @classmethod
    def under(
        cls, threat: ThreatModel, wrapper: ModelWrapper, budget: int | None = None
    ) -> "ExactAttack":
        verifier = certifier(
            _searchable_model(wrapper), threat, Options(bound="exact", budget=budget)
        )
        return cls(wrapper, threat, ExactSearch(verifier), ())


def _searchable_model(wrapper: ModelWrapper) -> Classifier:
    model = own_classifier(wrapper)
    if model is None or "exact" not in model.bounds:
        raise InputError(
            "The exact search works on our TextCNNs alone, with no wrapper of yours around them. "
            "Use genetic or greedy."
        )
    return model
