"""Predicting and certifying with a TextCNN."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..data.item import Item
from ..kernels.threads import one_ahead
from ..results import Record, Verdict
from ..results.types import Details
from ..runs.job import Job, verdict_if_not_correct
from ..runs.options import Options
from ..runs.predictor import Predictor
from ..support.arrays import Array
from ..support.console import note_progress
from ..support.errors import InputError, excerpt
from ..threats.model import ThreatModel
from ..threats.words import substitute
from .chunk_bounds import BoundResult, ChunkBounds
from .lexicon import Lexicon
from .model import TextCNN
from .search.verifier import Tree, Verifier

DEFAULT_BUDGET = 2000
# A node's cost grows with the text. Past this many tokens, a node counts as more than one.
_TOKENS_IN_A_NODE = 2500
_TOKENS_WORTH_A_NOTE = 5000
# Each distinct word's terms are worked out once in a chunk, so large chunks save time.
_CHUNK_CHARACTERS = 12_500_000


class TextCNNPredictor(Predictor[TextCNN]):
    chunk_characters = _CHUNK_CHARACTERS


class Certifier(Job[TextCNN]):
    """Finds proofs with the kernels, and records with each what `check` needs to confirm it."""

    accepts: ClassVar[tuple[str, ...]] = ("bound", "budget", "device")
    chunk_characters = _CHUNK_CHARACTERS
    first_chunk_share = 0.25

    def __init__(self, model: TextCNN, threat: ThreatModel, options: Options) -> None:
        super().__init__(model, threat, options)
        bound = options.bound or "exact"
        budget = options.budget_or(DEFAULT_BUDGET)
        if bound == "ibp" and budget != DEFAULT_BUDGET:
            raise InputError("--budget does not apply here: ibp does not search. Leave it out.")
        self.settings = {"bound": bound, "budget": budget}
        self._bound = bound
        self._budget = budget
        self._lexicon = Lexicon(model.vocabulary, threat, model.punctuation)
        first_bound = "ibp" if bound == "ibp" else "window"
        self._bounds = ChunkBounds(
            model, threat, self._lexicon, first_bound, options.device or "cpu"
        )

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        return map(self._decide_one, self._bounds.results(self._bounds.encode(items)))

    def decide_chunks(self, chunks: Iterable[Sequence[Item]]) -> Iterator[Record]:
        """The bounds need little Python, so the next chunk's run beside this one's searches."""
        for results in one_ahead(self._bounds.results, map(self._bounds.encode, chunks)):
            yield from map(self._decide_one, results)

    def _decide_one(self, result: BoundResult) -> Record:
        item, own, proved, maybe_uncovered = result
        if verdict := verdict_if_not_correct(item, own):
            return self.record(item, own, verdict)
        threat = self.threat
        why_not = threat.reason_not_covered if maybe_uncovered else threat.reason_beyond_words
        if reason := why_not(item.text):
            return self.record(item, own, Verdict.UNKNOWN, reason=reason)
        if proved:
            record = self.record(item, own, Verdict.CERTIFIED, proof=self._bounds.name)
            if maybe_uncovered:
                return self._unless_swap_splits(record, self.model.tokens(item.text))
            return record
        tokens = self.model.tokens(item.text)
        if len(tokens) > _TOKENS_WORTH_A_NOTE and self._bound == "exact":
            nodes = _budget_for(len(tokens), self._budget)
            note_progress(
                f"Searching row {item.row}: {len(tokens):,} tokens, up to {nodes:,} nodes."
            )
        return self._unless_swap_splits(self._search(item, tokens, own), tokens)

    def _unless_swap_splits(self, record: Record, tokens: Sequence[str]) -> Record:
        """Withdraw a certificate if a swap adds a token, since no bound has covered that swap."""
        split_swaps = self._lexicon.split_swaps
        if record.verdict is Verdict.CERTIFIED and split_swaps and self.threat.max_swaps != 0:
            for token in filter(split_swaps.__contains__, tokens):
                swap = f"{excerpt(token)} -> {excerpt(split_swaps[token])}"
                reason = f"the model reads the swap {swap} as more than one token"
                return replace(record, verdict=Verdict.UNKNOWN, details={"reason": reason})
        return record

    def margins(self, texts: Sequence[str], classes: Array, bound: str) -> Array:
        """For each text, a lower bound on its class's lead over all swaps."""
        return self._bounds.margins(texts, classes, bound)

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(self.model.evaluator)

    def _search(self, item: Item, tokens: Sequence[str], own: int) -> Record:
        """Decide a correctly classified text that the bound leaves open."""
        model = self.model
        cap = self.threat.max_swaps
        exact = self._bound == "exact"
        too_loose = f"the {self._bound} bound is too loose here; try --bound exact"

        def unknown(reason: str, **details: Any) -> Record:
            return self.record(item, own, Verdict.UNKNOWN, reason=reason, **details)

        if not exact and (cap is None or self._bound == "ibp"):
            return unknown(too_loose)
        if not np.isfinite(model.weights.allowance):
            return unknown("the model's weights are not finite")
        options = list(map(self._lexicon.options, tokens))
        if cap == 0 or all(len(rows) == 1 for rows in options):
            # The model sees no other text, even at a tie.
            return self.record(item, own, Verdict.CERTIFIED, proof="no swaps")

        def word_at(position: int, row: int) -> str:
            """A row that no swap reaches is that of the text's own word."""
            return self._lexicon.swap_rows(tokens[position]).others.get(row, tokens[position])

        budget = _budget_for(len(tokens), self._budget)
        outcome = self._verifier.decide(options, own, cap, budget, exact)
        if outcome.trees is not None:
            trees = {
                str(rival): _in_words(tree, word_at)
                for rival, tree in outcome.trees.items()
                if len(tree) > 1
            }
            details: Details = {"proof": self._bound, "nodes": outcome.nodes, "tree": trees}
            return self.record(item, own, Verdict.CERTIFIED, None, **details)
        if not exact:
            return unknown(too_loose)
        nodes = outcome.nodes
        beyond = None
        smaller_caps = self._caps_within_distance()
        while outcome.swaps is not None:
            words = {t: word_at(t, row) for t, row in outcome.swaps.items()}
            counterexample = substitute(item.text, model.splitter.spans(item.text), words)
            beyond = self.threat.beyond_distance(item.text, counterexample)
            if not beyond:
                self._replay(item.text, counterexample, own)
                return self.record(item, own, Verdict.FALSIFIED, counterexample, nodes=nodes)
            smaller_cap = next((each for each in smaller_caps if each < len(words)), None)
            if smaller_cap is None:
                break
            outcome = self._verifier.decide(options, own, smaller_cap, budget, exact)
            nodes += outcome.nodes
        if beyond:
            return unknown(f"it was broken only beyond the attacker's reach: {beyond}", nodes=nodes)
        if outcome.nodes >= budget:
            return unknown("the node budget ran out; raise --budget", nodes=outcome.nodes)
        return unknown("a margin is too near zero", nodes=outcome.nodes)

    def _caps_within_distance(self) -> Iterator[int]:
        """Caps to search under if a counterexample is too far. A transposition costs 2."""
        limit = self.threat.rules.max_distance if self.threat.rules else None
        return iter(() if limit is None else (limit, limit * 4 // 5, limit // 2))

    def _replay(self, text: str, counterexample: str, own: int) -> None:
        """Hold it against the threat model, and run it as a string."""
        if violation := self.threat.violation(text, counterexample):
            raise AssertionError(f"the search left the threat model: {violation}")
        if self.model.scores([counterexample]).argmax() == own:
            raise AssertionError("the search's counterexample does not change the prediction")


def _budget_for(tokens: int, budget: int) -> int:
    return max(1, min(budget, budget * _TOKENS_IN_A_NODE // tokens))


def _in_words(tree: Tree, word_at: Callable[[int, int], str]) -> list[Any]:
    """The tree as a record holds it."""
    nodes: list[Any] = []
    for node in tree:
        if node is None:
            nodes.append(None)
        else:
            position, rows = node
            nodes.append([position, [word_at(position, row) for row in rows]])
    return nodes
