"""The exact verifier as a TextAttack search."""

from typing import Any

from textattack.search_methods import SearchMethod

from ..data.selection import Item
from ..results import Record
from ..runs.job import Job


class ExactSearch(SearchMethod):
    """Finds a counterexample if there is one, unless its node budget runs out.

    It is the search method of `ExactAttack`, whose `build` makes one.

    Args:
        certifier: The exact verifier of one model under one threat.

    Attributes:
        record: The verifier's finding for the last text, which tells a proof from a spent budget.

    Example:
        >>> from textattack_certified.attacks import ExactAttack
        >>> attack = ExactAttack.build(tac.load("runs/demo/model").wrapper())
        >>> result = attack.attack("A good film", 1)
        >>> attack.search_method.record.verdict
        'certified'
    """

    def __init__(self, certifier: Job) -> None:
        self._certifier = certifier
        self.budget = certifier.settings["budget"]
        self.record: Record | None = None

    def perform_search(self, initial_result: Any) -> Any:
        text = initial_result.attacked_text
        threat = self._certifier.threat
        (self.record,) = self._certifier.decide([Item(0, text.text, None)])
        if self.record.counterexample is None:
            return initial_result
        position = {start: index for index, (start, _) in enumerate(threat.words.spans(text.text))}
        swaps = threat.swaps(text.text, self.record.counterexample) or []
        broken = text.replace_words_at_indices(
            [position[s.start] for s in swaps], [s.new for s in swaps]
        )
        results, _ = self.get_goal_results([broken])
        return results[0] if results else initial_result

    @property
    def is_black_box(self) -> bool:
        return False

    def extra_repr_keys(self) -> list[str]:
        return ["budget"]
