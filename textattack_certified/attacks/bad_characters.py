"""TextAttack's recipe `bad-characters` (Boucher et al. 2022), in each of its four kinds."""

import io
from contextlib import suppress
from typing import IO, Any
from unittest.mock import patch

from textattack import Attack
from textattack.attack_recipes import BadCharacters2021
from textattack.attack_results import AttackResult, SuccessfulAttackResult
from textattack.transformations import CompositeTransformation, WordSwapHomoglyphSwap

from ..evasion.tricks import look_alikes_of
from ..support.console import note
from ..threats.evasion.lookalikes import installed_normaliser
from .wrapper import Wrapper

_KINDS = ("invisible", "homoglyphs", "deletions", "reorderings")


class BadCharacters(Attack):
    """The recipe takes one kind and one target. This aims each at the likeliest other class."""

    def __init__(self, wrapper: Wrapper) -> None:
        with patch(f"{WordSwapHomoglyphSwap.__module__}.open", _open_homoglyphs, create=True):
            self._kinds = [BadCharacters2021.build(wrapper, "targeted_strict", k) for k in _KINDS]
        self._wrapper = wrapper
        self.search_method = self._kinds[0].search_method
        self.transformation = CompositeTransformation([each.transformation for each in self._kinds])
        self.constraints = self.pre_transformation_constraints = list[Any]()

    def clear_cache(self, recursive: bool = True) -> None:
        for attack in self._kinds:
            attack.clear_cache(recursive)

    def attack(self, example: str, ground_truth_output: int) -> AttackResult:
        (scores,) = self._wrapper([example])
        scores[ground_truth_output] = -1
        results = []
        for attack in self._kinds:
            attack.goal_function.target_class = int(scores.argmax())
            with suppress(IndexError):  # The text has no letter with a homoglyph.
                results.append(attack.attack(example, ground_truth_output))
            if isinstance(results[-1], SuccessfulAttackResult):
                break
        results[-1].num_queries = sum(result.num_queries for result in results)
        return results[-1]


def _open_homoglyphs(path: str, *arguments: Any, **options: Any) -> IO[str]:
    """TextAttack 0.3.11 is published without this file."""
    with suppress(FileNotFoundError):
        return open(path, *arguments, **options)
    note("TextAttack lacks its list of homoglyphs, so Unicode's confusables stand in for it.")
    pairs = look_alikes_of(installed_normaliser()).items()
    return io.StringIO("".join(f"- # ( {old} ~ {new} )\n" for old, each in pairs for new in each))
