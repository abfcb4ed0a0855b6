"""Predicting and certifying with a TextCNN."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..data.item import Item
from ..kernels.batch import pack
from ..kernels.search import Tree, Verifier, prune
from ..models.lexicon import Lexicon
from ..models.text_slots import TextSlots
from ..models.textcnn import TextCNN
from ..results import Record, Verdict
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, excerpt
from ..threat.model import ThreatModel
from ..threat.words import substitute
from .job import Job, verdict_if_not_correct
from .predictor import Predictor
from .registry import register_certifier, register_predictor

DEFAULT_BUDGET = 2000
# A node's cost grows with the text. Past this many tokens, a node counts as more than one.
_TOKENS_IN_A_NODE = 2500
_TOKENS_WORTH_A_NOTE = 5000
# Each distinct word's terms are worked out once in a chunk, so large chunks save time.
_CHUNK_CHARACTERS = 12_500_000


@register_predictor("textcnn")
class TextCNNPredictor(Predictor[TextCNN]):
    """The option `float64` changes nothing, here and below: there is no other precision."""

    options = ("float64",)
    chunk_characters = _CHUNK_CHARACTERS

    def __init__(
        self, model: TextCNN, threat: ThreatModel, *, seed: int = 0, float64: bool = True
    ) -> None:
        super().__init__(model, threat, seed=seed)
        self.settings = {"float64": True}


@register_certifier("textcnn", "ibp", "window", "exact", default=True)
class Certifier(Job[TextCNN]):
    """Finds proofs with the kernels, and records with each what `check` needs to confirm it."""

    options: ClassVar[tuple[str, ...]] = ("bound", "budget", "float64", "device")
    chunk_characters = _CHUNK_CHARACTERS

    def __init__(
        self,
        model: TextCNN,
        threat: ThreatModel,
        bound: str = "exact",
        *,
        budget: int = DEFAULT_BUDGET,
        float64: bool = True,
        device: str = "cpu",
        seed: int = 0,
    ) -> None:
        if not isinstance(budget, int) or budget < 1:
            raise InputError(f"--budget needs a whole number, 1 or more, and not {budget}.")
        super().__init__(model, threat, seed=seed)
        self.settings = {"bound": bound, "budget": budget, "float64": True}
        self._bound = bound
        self._budget = budget
        self._lexicon = Lexicon(model.vocabulary, threat, model.punctuation)
        self._text_slots = TextSlots(self._lexicon, threat, model.punctuation)
        self._on_device = None
        if device != "cpu":
            from .devices import DeviceBounds

            self._on_device = DeviceBounds(model.weights, self._lexicon, device)

    def decide(self, items: Sequence[Item]) -> Iterator[Record]:
        encoded = self._text_slots.encode([item.text for item in items])
        texts = [each.slots for each in encoded]
        bound = "ibp" if self._bound == "ibp" else "window"
        # A bound that holds for the label covers the text as it is, so it settles the prediction.
        classes = np.array([item.target or 0 for item in items])
        labelled = np.array([item.target is not None for item in items])
        self._predict_into(classes, texts, ~labelled)
        proved = self._margins(texts, classes, bound) > self.model.weights.allowance
        self._predict_into(classes, texts, labelled & ~proved)

        for item, text, own, holds in zip(items, encoded, classes.tolist(), proved, strict=True):
            if verdict := verdict_if_not_correct(item, own):
                yield self.record(item, own, verdict)
            elif reason := self._reason_not_covered(item.text, text.doubtful):
                yield self.record(item, own, Verdict.UNKNOWN, reason=reason)
            elif holds:
                record = self.record(item, own, Verdict.CERTIFIED, proof=bound)
                tokens = self.model.tokens(item.text) if text.doubtful else []
                yield self._unless_stray(record, tokens)
            else:
                tokens = self.model.tokens(item.text)
                if (size := len(tokens)) > _TOKENS_WORTH_A_NOTE and self._bound == "exact":
                    nodes = _budget_for(size, self._budget)
                    note(f"Searching row {item.row}: {size:,} tokens, up to {nodes:,} nodes.")
                yield self._unless_stray(self._search(item, tokens, own), tokens)

    def _reason_not_covered(self, text: str, doubtful: bool) -> str | None:
        threat = self.threat
        return threat.reason_not_covered(text) if doubtful else threat.reason_beyond_words(text)

    def _unless_stray(self, record: Record, tokens: Sequence[str]) -> Record:
        """Withdraw a certificate if a swap adds a token, since no bound has covered that swap."""
        strays = self._lexicon.strays
        if record.verdict is Verdict.CERTIFIED and strays and self.threat.max_swaps != 0:
            for token in filter(strays.__contains__, tokens):
                swap = f"{excerpt(token)} -> {excerpt(strays[token])}"
                reason = f"the model reads the swap {swap} as more than one token"
                return replace(record, verdict=Verdict.UNKNOWN, details={"reason": reason})
        return record

    def _predict_into(self, classes: Array, texts: Sequence[Array], wanted: Array) -> None:
        if len(chosen := np.flatnonzero(wanted)):
            own_rows = self._lexicon.slots().own
            logits = self.model.logits_of_rows([own_rows[texts[i]] for i in chosen])
            classes[chosen] = logits.argmax(axis=1)

    def margins(self, texts: Sequence[str], classes: Array, bound: str) -> Array:
        """For each text, a lower bound on its class's lead over all swaps."""
        encoded = self._text_slots.encode(texts)
        return self._margins([each.slots for each in encoded], classes, bound)

    def _margins(self, texts: Sequence[Array], classes: Array, bound: str) -> Array:
        if self._on_device:
            return self._on_device.margins(texts, classes, bound)
        batch = pack(texts, self._lexicon.slots(), self.model.vocabulary.size)
        with np.errstate(all="ignore"):
            return self.model.evaluator.margins(batch, classes, bound)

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
        # For each position, the other rows that it can take, each with a word that has it.
        word_of_row = [self._lexicon.readings(token).others for token in tokens]
        if cap == 0 or not any(word_of_row):  # The model sees no other text, even at a tie.
            return self.record(item, own, Verdict.CERTIFIED, proof="no swaps")
        rows = model.vocabulary.encode(tokens)
        flips = self._verifier.flipper(rows, own)
        budget = _budget_for(len(tokens), self._budget)
        options = [
            (row, *sorted(others)) for row, others in zip(rows.tolist(), word_of_row, strict=True)
        ]
        outcome = self._verifier.decide(options, own, cap, budget, flips if exact else None)
        if outcome.trees is not None:
            trees = {
                str(rival): _in_words(tree, tokens, word_of_row)
                for rival, tree in outcome.trees.items()
                if len(tree) > 1
            }
            details = {"proof": self._bound, "nodes": outcome.nodes, "tree": trees}
            return self.record(item, own, Verdict.CERTIFIED, None, **details)
        if not exact:
            return unknown(too_loose)
        nodes = outcome.nodes
        beyond = None
        smaller_caps = self._caps_within_distance()
        while outcome.swaps is not None:
            words = {t: word_of_row[t][row] for t, row in prune(outcome.swaps, flips).items()}
            counterexample = substitute(item.text, model.splitter.spans(item.text), words)
            beyond = self.threat.beyond_distance(item.text, counterexample)
            if not beyond:
                self._replay(item.text, counterexample, own)
                return self.record(item, own, Verdict.FALSIFIED, counterexample, nodes=nodes)
            smaller_cap = next((each for each in smaller_caps if each < len(words)), None)
            if smaller_cap is None:
                break
            outcome = self._verifier.decide(options, own, smaller_cap, budget, flips)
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


def _in_words(
    tree: Tree, tokens: Sequence[str], word_of_row: Sequence[dict[int, str]]
) -> list[Any]:
    """The tree as a record holds it. A row that no swap reaches is that of the text's own word."""
    nodes: list[Any] = []
    for node in tree:
        if node is None:
            nodes.append(None)
        else:
            position, rows = node
            words = [word_of_row[position].get(row, tokens[position]) for row in rows]
            nodes.append([position, words])
    return nodes
