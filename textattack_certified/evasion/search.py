"""Trying each trick on a text, alone and then together."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from ..models.base import Classifier
from ..runs.predictor import Predictor
from ..smoothing.votes import generator
from ..support.arrays import Array
from ..support.limits import MAX_TEXT_CHARACTERS
from ..threats.evasion.model import Disguise, Evasion
from ..threats.model import ThreatModel
from .tricks import Tricks, Variant, hidden_character_tricks, padded_with, visible_tricks
from .word_changes import with_changed_words

_HARMLESS = Path(__file__).parents[1] / "assets" / "harmless-sentences.txt"
# More than most transformers read.
_PAGE = 3000
_MOST_COMBINED = 4
_CHANGED_WORDS = "changed words"
_PADDING = "padding"


@dataclass
class Finding:
    """`counterexample` has been replayed, and was made with the tricks in `used`.

    `alone` has every trick that gets the text past without any other.
    """

    counterexample: str | None = None
    used: list[str] = field(default_factory=list)
    alone: list[str] = field(default_factory=list)
    queries: int = 0


class TrickSearch:
    """The tricks of one attacker against one model. `names` lists them."""

    def __init__(self, predictor: Predictor, threat: ThreatModel) -> None:
        self._predictor = predictor
        self._model: Classifier = predictor.model
        self._threat = threat
        self._paddings = cache(self._paddings_against)
        self._disguises: Tricks = visible_tricks() if isinstance(threat, Evasion) else {}
        if isinstance(threat, Disguise):
            self._disguises |= hidden_character_tricks(threat.characters.normaliser)
        self.names = [_CHANGED_WORDS] if threat.table.name else []
        self.names += [*self._disguises, *[_PADDING] * isinstance(threat, Evasion)]

    def _paddings_against(self, own: int) -> list[Variant]:
        """The sentences that the model finds least like this class: a few, and half of them."""
        _, *sentences = _HARMLESS.read_text(encoding="utf-8").splitlines()
        ranked = [
            sentences[at] for at in self._model.margins(sentences, own).argsort(kind="stable")
        ]
        return [padded_with(ranked[:count], _PAGE) for count in (5, len(ranked) // 2)]

    def run(self, text: str, own: int) -> Finding:
        """Look for a string of the threat that the model does not give the class `own`."""
        found = Finding()
        seed = int(generator(text, self._predictor.seed, "tricks").integers(2**32))

        def margins(strings: Sequence[str]) -> Array:
            found.queries += len(strings)
            return np.nan_to_num(self._model.margins(strings, own), nan=np.inf, posinf=np.inf)

        tricks = dict(self._disguises)
        if _CHANGED_WORDS in self.names and len(text) <= MAX_TEXT_CHARACTERS:
            changed = with_changed_words(text, self._threat, margins, random.Random(seed))
            tricks[_CHANGED_WORDS] = [lambda *_: changed]
        if _PADDING in self.names:
            tricks[_PADDING] = self._paddings(own)

        chosen: dict[str, Variant] = {}
        for _ in range(_MOST_COMBINED if len(text) <= MAX_TEXT_CHARACTERS else 0):
            tried = [
                (name, variant, string)
                for name in self.names
                for variant in (() if name in chosen else tricks[name])
                if (string := self._disguised(text, chosen | {name: variant}, seed)) is not None
            ]
            if not tried:
                break
            left = margins([string for _, _, string in tried])
            working = {}
            for (name, _, string), margin in zip(tried, left, strict=True):
                if margin <= 0 and name not in working and self._gets_past(text, string, own):
                    working[name] = string
            if working:
                name, found.counterexample = min(working.items(), key=lambda pair: len(pair[1]))
                found.used = [each for each in self.names if each in (*chosen, name)]
                found.alone = [] if chosen else list(working)
                break
            name, chosen[name], _ = tried[left.argmin()]
        return found

    def _disguised(self, text: str, chosen: dict[str, Variant], seed: int) -> str | None:
        """None for a string that the model would refuse."""
        for name in self.names:
            if name in chosen and len(text) <= self._model.longest_text:
                text = chosen[name](text, random.Random(seed))
        return text if len(text) <= self._model.longest_text else None

    def _gets_past(self, text: str, changed: str, own: int) -> bool:
        answer = self._predictor.classify(changed, "confirm")
        return answer not in (own, None) and self._threat.violation(text, changed) is None
