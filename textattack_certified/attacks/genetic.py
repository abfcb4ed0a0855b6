"""TextAttack's Alzantot search without its repeated work.

It takes the same steps, uses the same random numbers and counts the same queries as the stock one.
A word *gains* if one of its swaps raises the attack's score.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from textattack.search_methods import AlzantotGeneticAlgorithm, PopulationMember

from ..kernels.compiling import jit
from ..support.arrays import Array
from .single_swaps import WORTH_TRYING, SingleSwaps

_WEIGHTS = "num_candidate_transformations"
_REMEMBERED_CHARACTERS = 100_000_000
# Scoring all of a text's single swaps at once (`SingleSwaps`) costs about this many queries. On a
# fragile model, trying a few words one by one finds a gain for less.
_QUERIES_BEFORE_SCORING_ALL = 32


@dataclass
class _Trials:
    """What is known of one text's words.

    `queries` has the number of swaps of each word that gains nothing, and `WORTH_TRYING` for the
    others. `gains` has that number and the best result, for each word that was tried and gained.
    """

    queries: Array
    gains: dict[int, tuple[int, Any]] = field(default_factory=dict)
    all_scored: bool = False


class GeneticSearch(AlzantotGeneticAlgorithm):
    """A population soon converges, and then asks the same questions thousands of times.

    Their answers are remembered, and still counted as queries. With a query budget, which can cut
    an answer short, the stock steps run instead.
    """

    def perform_search(self, initial_result: Any) -> Any:
        if not initial_result.attacked_text.words:
            return initial_result  # The stock search fails on a text without words.
        self._remembers = math.isinf(self.goal_function.query_budget)
        self._most_remembered = _REMEMBERED_CHARACTERS // (
            10 * len(initial_result.attacked_text.text)
        )
        self._trials: dict[str, _Trials] = {}
        self._children: dict[tuple[str, ...], Any] = {}
        attack = self.get_transformations.__self__
        original = initial_result.attacked_text
        self._single_swaps = SingleSwaps.of(attack, original) if self._remembers else None
        self._last_queries = 0
        try:
            return super().perform_search(initial_result)
        finally:
            del self._trials, self._children, self._single_swaps

    def _remember(self, memory: dict[Any, Any], key: Any, value: Any) -> None:
        if len(memory) > self._most_remembered:
            memory.clear()
        memory[key] = value

    def _perturb(self, pop_member: Any, original_result: Any, index: int | None = None) -> Any:
        if not self._remembers or index is not None:
            return super()._perturb(pop_member, original_result, index)
        before = self.goal_function.num_queries
        improved = self._improve(pop_member, original_result)
        self._last_queries = self.goal_function.num_queries - before
        return improved

    def _improve(self, pop_member: Any, original_result: Any) -> Any:
        """Try random words until one gains."""
        weights = pop_member.attributes[_WEIGHTS].copy()
        known = self._known(pop_member)
        left = np.count_nonzero(weights)
        before = self.goal_function.num_queries
        while left:
            spent = max(self._last_queries, self.goal_function.num_queries - before)
            if self._single_swaps and not known.all_scored and spent >= _QUERIES_BEFORE_SCORING_ALL:
                scored = self._single_swaps.queries(pop_member.result)
                known.queries = np.maximum(known.queries, scored)
                known.all_scored = True
            state = np.random.get_state()
            randoms = np.random.random_sample(left)
            draws, queries, position = _draw(weights, known.queries, randoms, WORTH_TRYING)
            self.goal_function.num_queries += queries
            if position < 0:
                break
            # Leave the generator where the stock search would, after only the draws that were used.
            np.random.set_state(state)
            np.random.random_sample(draws)
            left -= draws
            if position in known.gains:
                queries, gain = known.gains[position]
                self.goal_function.num_queries += queries
            else:
                queries, gain = self._try(pop_member, position, original_result)
            if gain is not None:
                known.gains[position] = queries, gain
                text = gain.attacked_text
                return self._modify_population_member(pop_member, text, gain, position)
            known.queries[position] = queries
            if queries:
                weights[position] = 0
        return pop_member

    def _known(self, member: Any) -> _Trials:
        if (known := self._trials.get(member.attacked_text.text)) is None:
            known = _Trials(np.full(member.num_words, WORTH_TRYING))
            self._remember(self._trials, member.attacked_text.text, known)
        return known

    def _try(self, member: Any, position: int, original: Any) -> tuple[int, Any]:
        """The number of a word's swaps, and the best one's result if it is a gain."""
        texts = self.get_transformations(
            member.attacked_text, original_text=original.attacked_text, indices_to_modify=[position]
        )
        if not texts:
            return 0, None
        results, _ = self.get_goal_results(texts)
        # The stock search compares scores in float32.
        scores = np.array([result.score for result in results], np.float32)
        gains = scores - np.float32(member.result.score)
        best = results[gains.argmax()] if gains.max() > 0 else None
        return len(results), best

    def _mix(self, first: Any, second: Any) -> tuple[dict[int, str], dict[str, Array]]:
        """The words that a child takes from its second parent, and the child's weights."""
        own = first.words
        other = second.words
        taken = np.random.random_sample(len(own)) < 0.5
        weights = np.where(taken, second.attributes[_WEIGHTS], first.attributes[_WEIGHTS])
        swaps = {i: other[i] for i in taken.nonzero()[0].tolist() if own[i] != other[i]}
        return swaps, {_WEIGHTS: weights}

    def _crossover_operation(
        self, pop_member1: Any, pop_member2: Any
    ) -> tuple[Any, dict[str, Array]]:
        swaps, attributes = self._mix(pop_member1, pop_member2)
        text = pop_member1.attacked_text.replace_words_at_indices(list(swaps), list(swaps.values()))
        return text, attributes

    def _crossover(self, pop_member1: Any, pop_member2: Any, original_text: Any) -> Any:
        if not self._remembers or self.post_crossover_check:
            return super()._crossover(pop_member1, pop_member2, original_text)
        swaps, attributes = self._mix(pop_member1, pop_member2)
        words = pop_member1.words.copy()
        for position, word in swaps.items():
            words[position] = word
        key = tuple(words)
        if (result := self._children.get(key)) is not None:
            self.goal_function.num_queries += 1
        else:
            text = _child_text(pop_member1.attacked_text, pop_member2.attacked_text, swaps)
            results, _ = self.get_goal_results([text])
            result = results[0]
            self._remember(self._children, key, result)
        return PopulationMember(result.attacked_text, result=result, attributes=attributes)

    def _post_crossover_check(
        self, new_text: Any, parent_text1: Any, parent_text2: Any, original_text: Any
    ) -> bool:
        try:
            return super()._post_crossover_check(
                new_text, parent_text1, parent_text2, original_text
            )
        except StopIteration:  # How TextAttack's sentence encoders fail on a text with no swap.
            return new_text.text == original_text.text


def _child_text(first: Any, second: Any, swaps: dict[int, str]) -> Any:
    """`first` with `swaps` from `second`, and the attributes that the stock crossover sets."""
    text = first.replace_words_at_indices(list(swaps), list(swaps.values()))
    from_first = first.attack_attrs["modified_indices"].difference(swaps)
    from_second = second.attack_attrs["modified_indices"].intersection(swaps)
    text.attack_attrs["modified_indices"] = from_first | from_second
    for parent in (second, first):
        if "last_transformation" in parent.attack_attrs:
            text.attack_attrs["last_transformation"] = parent.attack_attrs["last_transformation"]
    return text


@jit
def _draw(
    weights: Array, queries: Array, randoms: Array, worth_trying: int
) -> tuple[int, int, int]:
    """Draw words as `np.random.choice` would from these random numbers, until one is worth trying.

    `weights` and `queries` are [words], and `randoms` is [most draws]. Returns the number of draws,
    the queries of the words passed over, and that word or -1. Those passed over lose their weight,
    unless they have no swaps.
    """
    passed = 0
    changed = True
    for draw in range(len(randoms)):
        if changed:
            sums = (weights / weights.sum()).cumsum()
            sums = sums / sums[-1]
        position = np.searchsorted(sums, randoms[draw], side="right")
        if queries[position] == worth_trying:
            return draw + 1, passed, int(position)
        passed += queries[position]
        changed = queries[position] > 0
        if changed:
            weights[position] = 0
    return len(randoms), passed, -1
