"""The three attacks, each held to one threat model."""

from collections.abc import Sequence
from typing import Any

from textattack.attack_recipes import AttackRecipe
from textattack.constraints.overlap import MaxWordsPerturbed
from textattack.constraints.pre_transformation import MaxNumWordsModified, RepeatModification
from textattack.goal_functions import UntargetedClassification
from textattack.search_methods import GreedyWordSwapWIR
from textattack.shared import AttackedText

from ..certification.textcnn import DEFAULT_BUDGET, Certifier
from ..models.textcnn import TextCNN
from ..support.errors import InputError
from ..threat.model import ThreatModel
from ..threat.sources import load_table
from .embedding import word_swap
from .exact import ExactSearch
from .genetic import GeneticSearch
from .text import SpanText
from .wrapper import Wrapper


def _threat(wrapper: Any, synonyms: Any, max_swaps: int | None) -> ThreatModel:
    if isinstance(wrapper, Wrapper) and not wrapper.model.external:
        table = None if synonyms is None else load_table(synonyms)
        return wrapper.model.threat.varied(table, max_swaps)
    return ThreatModel.of(load_table("textattack" if synonyms is None else synonyms), max_swaps)


class _TableAttack(AttackRecipe):
    """`build` takes any `ModelWrapper`.

    `synonyms` and `max_swaps` default to those of a model of ours; other models get TextAttack's
    own table and no cap. `constraints` are further TextAttack constraints.
    """

    def __init__(
        self, wrapper: Any, threat: ThreatModel, search: Any, constraints: Sequence[Any]
    ) -> None:
        held = [RepeatModification()]
        if threat.max_swaps is not None:
            held.append(MaxNumWordsModified(threat.max_swaps))
        if threat.max_swaps:  # A crossover joins the swaps of two texts.
            held.append(MaxWordsPerturbed(max_num_words=threat.max_swaps))
        goal = UntargetedClassification(wrapper)
        super().__init__(goal, [*held, *constraints], word_swap(threat.table), search)
        self._threat = threat

    def attack(self, example: Any, ground_truth_output: Any) -> Any:
        text = example if isinstance(example, AttackedText) else AttackedText(example)
        if self._threat.doubt(text.text) is None:
            text = SpanText.of(text, self._threat.words)
        label = (
            ground_truth_output.item()
            if hasattr(ground_truth_output, "item")
            else ground_truth_output
        )
        return super().attack(text, label)


class GeneticAttack(_TableAttack):
    """Alzantot et al.'s search, with a population of 60 and 40 iterations."""

    @staticmethod
    def build(
        model_wrapper: Any,
        *,
        synonyms: Any = None,
        max_swaps: int | None = None,
        constraints: Sequence[Any] = (),
    ) -> "GeneticAttack":
        threat = _threat(model_wrapper, synonyms, max_swaps)
        # Without constraints, a child of two allowed texts is always allowed.
        checked = bool(threat.max_swaps or constraints)
        search = GeneticSearch(pop_size=60, max_iters=40, post_crossover_check=checked)
        return GeneticAttack(model_wrapper, threat, search, constraints)


class GreedyAttack(_TableAttack):
    """TextAttack's word-importance search."""

    @staticmethod
    def build(
        model_wrapper: Any,
        *,
        synonyms: Any = None,
        max_swaps: int | None = None,
        constraints: Sequence[Any] = (),
    ) -> "GreedyAttack":
        threat = _threat(model_wrapper, synonyms, max_swaps)
        return GreedyAttack(model_wrapper, threat, _GreedySearch(), constraints)


class _GreedySearch(GreedyWordSwapWIR):
    def perform_search(self, initial_result: Any) -> Any:
        if not self.get_indices_to_order(initial_result.attacked_text)[0]:
            return initial_result  # The stock search fails where no word may change.
        return super().perform_search(initial_result)


class ExactAttack(_TableAttack):
    """The verifier, for a TextCNN of ours: an attack that cannot miss within its `budget`."""

    @staticmethod
    def build(
        model_wrapper: Any,
        *,
        synonyms: Any = None,
        max_swaps: int | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> "ExactAttack":
        model = getattr(model_wrapper, "model", None)
        if not isinstance(model, TextCNN):
            raise InputError("The exact search works on our TextCNNs alone. Use genetic or greedy.")
        threat = _threat(model_wrapper, synonyms, max_swaps)
        certifier = Certifier(model, threat, "exact", budget, model_wrapper.float64)
        return ExactAttack(model_wrapper, threat, ExactSearch(certifier), ())
