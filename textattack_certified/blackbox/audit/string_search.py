"""The search through one text's strings: the likeliest counterexamples, and then all the rest."""

import hashlib
from collections import Counter, OrderedDict
from collections.abc import Generator, Iterable
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from ...models.base import margins
from ...support.arrays import Array
from ...threats.model import ThreatModel
from .answers import NARROW, Answers
from .enumeration import Replacement, Replacements, Shortlist, Variants

T = TypeVar("T")
# It yields strings, is sent their scores, and in the end returns a T.
Asking = Generator[list[str], Array, T]

RANDOM = "the model is random: it gives one string different scores"
NOT_NUMBERS = "the model's scores are not numbers"
_DEPENDS_ON_BATCH = "an answer at a narrow margin depends on its batch"
NEAR_TIE = "a margin is too near zero"

# A margin must be this many times what a batch was seen to move one by.
_SAFETY = 4
# Where batches are shared the model's code is known, and a wider margin is not asked about again.
_WIDE = 0.5
_LIKELY_STRINGS = 2048
_GREEDY_STEP_STRINGS = 32
_REMEMBERED_INPUTS = 2**14
_LEAST_REQUEST = 8
_MOST_REQUEST = 128
_MOST_REQUEST_CHARACTERS = 1_000_000


class _Answer(NamedTuple):
    margin: float
    swaps: Replacements
    scores: Array


class StringSearch:
    """One text under one attacker. What it finds does not depend on who else shares its batches.

    Attributes:
        own: The model's class for the text, or None if its scores are not numbers.
        cap: The most swaps that a string can have.
        proved: Every string with at most this many swaps has been asked about, and has class `own`.
        counterexample: The one with the fewest swaps that was found.
        doubt: Why the next cap could not be proved, if the budget is not the reason.
        strings: How many strings have been tried. It never passes the budget.
        queries: How many of them were new inputs to the model. A second look is not counted.
    """

    def __init__(
        self, text: str, threat: ThreatModel, answers: Answers, budget: int, fewest: bool
    ) -> None:
        self._text = text
        self._threat = threat
        self._answers = answers
        self._budget = budget
        self._fewest = fewest
        self._variants = Variants(text, threat)
        most = len(self._variants.first_swaps)
        self.cap = most if threat.max_swaps is None else min(threat.max_swaps, most)
        self.own: int | None = None
        self.proved = 0
        self.counterexample: str | None = None
        self.doubt: str | None = None
        self.strings = 1
        self.queries = 1

        # Entry k counts the strings with at most k swaps, for each k that the budget allows.
        self.counts = [1]
        while len(self.counts) <= self.cap:
            count = threat.capped(len(self.counts)).count(text, enough=budget)
            if count > budget:
                break
            self.counts.append(count)
        self._provable = len(self.counts) - 1
        # Strings with more swaps than that get what the proof leaves of the budget.
        self._spare = budget - self.counts[-1]

        self._breaking: Replacements | None = None
        self._guessed: set[Replacements] = set()
        self._safe_inputs: OrderedDict[bytes, float] = OrderedDict()
        self._drift = 0.0
        # These three go by the number of swaps.
        self._safe_strings: Counter[int] = Counter()
        self._narrowest: dict[int, _Answer] = {}
        self._doubts: dict[int, str] = {}

    def run(self, target: int | None) -> Asking[None]:
        """Search, unless the model's class for the text is not `target`."""
        (scores,) = yield [self._text]
        if not margins(scores, int(scores.argmax())) >= NARROW:
            scores = self._answers.alone(self._text)
        if np.isnan(scores).any():
            return
        self.own = int(scores.argmax())
        if target not in (None, self.own):
            return
        self.doubt = self._threat.reason_not_covered(self._text)
        if self._answers.is_random:
            self.doubt = RANDOM
        if self.doubt is None:
            (model_input,) = self._answers.input_keys([self._text])
            self._judge((), self._key(model_input), scores)
            if self.cap > 0:
                yield from self._search()
            self._conclude()
        self._safe_inputs.clear()
        self._guessed.clear()

    def _search(self) -> Asking[None]:
        shortlist = Shortlist((yield from self._single_swaps()))
        yield from self._greedy(shortlist)
        if self._fewest:
            yield from self._shrink()
        likeliest = shortlist.likeliest(_LIKELY_STRINGS)
        for count in range(2, self.cap + 1):
            if not self._wants(count):
                return
            likely = (swaps for swaps in next(likeliest) if swaps not in self._guessed)
            if count > self._provable:
                share = max(1, self._spare // (self.cap - count + 1))
                yield from self._ask(islice(likely, share))
                continue
            first = dict.fromkeys(likely)
            yield from self._ask(first)
            every = self._variants.with_exactly(count)
            yield from self._ask(s for s in every if s not in first and s not in self._guessed)

    def _wants(self, count: int) -> bool:
        """Whether strings with that many swaps could still add to what is known."""
        if self._doubts.get(0) == RANDOM or (count > self._provable and self._spare == 0):
            return False
        return self._breaking is None or (self._fewest and count < len(self._breaking))

    def _single_swaps(self) -> Asking[dict[Replacement, float]]:
        """One swap of each word, and then the other swaps of the words that mattered most."""
        variants = self._variants
        # If they cannot all be tried, half the budget is kept for their combinations.
        most = self._budget if self._provable or self.cap == 1 else max(1, self._spare // 2)
        ranks = yield from self._guess((swap,) for swap in variants.first_swaps[:most])
        positions = [position for ((position, _),) in sorted(ranks, key=ranks.__getitem__)]
        others = (((at, word),) for at in positions for word in variants.candidates(at)[1:])
        ranks |= yield from self._guess(islice(others, most - len(ranks)))
        return {swap: rank for (swap,), rank in ranks.items()}

    def _greedy(self, shortlist: Shortlist) -> Asking[None]:
        """Add the swap that leaves the least margin, again and again up to the cap."""
        swaps: Replacements = tuple(shortlist.swaps[:1])
        while swaps and len(swaps) < self.cap:
            width = _GREEDY_STEP_STRINGS
            if len(swaps) >= self._provable:
                width = min(width, max(1, self._spare // (self.cap - len(swaps))))
            ranks = yield from self._guess(islice(shortlist.extensions(swaps), width))
            swaps = min(ranks, key=ranks.__getitem__, default=())

    def _shrink(self) -> Asking[None]:
        """Undo the counterexample's swaps for as long as it stays one."""
        swaps = None
        while self._breaking is not None and self._breaking != swaps:
            swaps = self._breaking
            yield from self._guess(swaps[:at] + swaps[at + 1 :] for at in range(len(swaps)))

    def _guess(self, choices: Iterable[Replacements]) -> Asking[dict[Replacements, float]]:
        """Ask about a few strings out of turn, and rank those that keep their class."""
        new = [swaps for swaps in choices if swaps and swaps not in self._guessed]
        self._guessed.update(new)
        ranks: dict[Replacements, float] = {}
        yield from self._ask(new, ranks)
        return ranks

    def _ask(
        self, choices: Iterable[Replacements], ranks: dict[Replacements, float] | None = None
    ) -> Asking[None]:
        """Ask about strings that have one number of swaps, until one of them breaks the text.

        Requests start small, since the likeliest counterexamples come first.
        """
        choices = iter(choices)
        most = min(_MOST_REQUEST, max(1, _MOST_REQUEST_CHARACTERS // len(self._text)))
        asked = 0
        while request := list(islice(choices, min(most, max(_LEAST_REQUEST, asked // 2)))):
            if not self._wants(len(request[0])):
                return
            if len(request[0]) > self._provable:
                request = request[: self._spare]
                self._spare -= len(request)
            asked += len(request)
            self.strings += len(request)
            yield from self._ask_at_once(request, ranks)

    def _ask_at_once(
        self, request: list[Replacements], ranks: dict[Replacements, float] | None
    ) -> Asking[None]:
        assert self.own is not None
        strings = list(map(self._variants.string, request))
        keys = list(map(self._key, self._answers.input_keys(strings)))
        known = {key: self._safe_inputs[key] for key in keys if key in self._safe_inputs}
        new = {key: string for key, string in zip(keys, strings, strict=True) if key not in known}
        self.queries += len(new)
        scores = dict(zip(new, (yield list(new.values())), strict=True)) if new else {}

        for swaps, string, key in zip(request, strings, keys, strict=True):
            if key in known:
                margin: float | None = known[key]
                self._remember(key, known[key])
                self._safe_strings[len(swaps)] += 1
            else:
                margin = self._judge(swaps, key, scores[key])
            if swaps == self._breaking:
                return
            if ranks is not None and margin is not None:
                ranks[swaps] = self._answers.rank(string, self.own, margin)

    @staticmethod
    def _key(model_input: str) -> bytes:
        encoded = model_input.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(encoded, digest_size=16).digest()

    def _remember(self, key: bytes, margin: float) -> None:
        self._safe_inputs[key] = margin
        self._safe_inputs.move_to_end(key)
        if len(self._safe_inputs) > _REMEMBERED_INPUTS:
            self._safe_inputs.popitem(last=False)

    def _judge(self, swaps: Replacements, key: bytes, scores: Array) -> float | None:
        """The string's margin, if it surely keeps the text's class."""
        assert self.own is not None
        answer = _Answer(float(margins(scores, self.own)), swaps, scores)
        if not self._is_wide(answer) and not self._holds_alone(answer):
            return None
        count = len(swaps)
        if count not in self._narrowest or answer.margin < self._narrowest[count].margin:
            self._narrowest[count] = answer._replace(scores=scores.copy())
        self._safe_strings[count] += 1
        self._remember(key, answer.margin)
        return answer.margin

    def _is_wide(self, answer: _Answer) -> bool:
        """Whether the margin is wide in its batch and, if the code is the user's own, alone too."""
        assert self.own is not None
        if not answer.margin >= max(NARROW, self._answers.tie):
            return False
        if not self._answers.may_read_its_batch:
            return True
        alone = self._answers.alone(self._variants.string(answer.swaps))
        return bool(margins(alone, self.own) >= NARROW)

    def _holds_alone(self, answer: _Answer, repeat: bool = False) -> bool:
        """Ask about the string alone. If it does not hold, note a counterexample or a doubt."""
        assert self.own is not None
        string = self._variants.string(answer.swaps)
        alone = self._answers.alone(string)
        margin = float(margins(alone, self.own))
        flips = alone.argmax() != self.own
        count = len(answer.swaps)
        if np.isnan(alone).any():
            self._doubts.setdefault(count, NOT_NUMBERS)
        elif (flips or repeat) and not self._answers.repeats(string, alone):
            self._doubts[0] = RANDOM
        elif flips and not count:
            self._doubts.setdefault(0, _DEPENDS_ON_BATCH)
        elif flips and (beyond := self._threat.beyond_distance(self._text, string)):
            reason = f"it was broken only beyond the attacker's reach: {beyond}"
            self._doubts.setdefault(count, reason)
        elif flips:
            if violation := self._threat.violation(self._text, string):
                raise AssertionError(f"the search left the threat model: {violation}")
            self._breaking = answer.swaps
            self.counterexample = string
        elif margin <= self._answers.tie:
            self._doubts.setdefault(count, NEAR_TIE)
        else:
            drift = self._answers.drift(string, self.own, alone, answer.scores)
            self._drift = max(self._drift, drift)
            if answer.scores.argmax() == self.own and (not drift or margin > _SAFETY * drift):
                return True
            self._doubts.setdefault(count, _DEPENDS_ON_BATCH)
        return False

    def _conclude(self) -> None:
        """A cap is proved if as many strings were safe as the threat model counts under it."""
        if self._breaking is not None and not self._fewest:
            return
        proved = -1
        safe = 0
        for count, expected in enumerate(self.counts):
            safe += self._safe_strings[count]
            if safe != expected or count in self._doubts:
                break
            proved = count
        if proved >= 0 and not self._is_steady(proved):
            proved = -1
        self.proved = max(proved, 0)
        if self._doubts:
            self.doubt = self._doubts[min(self._doubts)]

    def _is_steady(self, cap: int) -> bool:
        """Whether the narrowest margin under `cap` holds alone, and outweighs what batches do."""
        under_cap = (answer for count, answer in self._narrowest.items() if count <= cap)
        narrowest = min(under_cap, key=lambda answer: answer.margin)
        if self._answers.shares_batches and narrowest.margin > _WIDE and not self._drift:
            return True
        if not self._holds_alone(narrowest, repeat=True):
            return False
        if self._drift and narrowest.margin <= _SAFETY * self._drift:
            self._doubts.setdefault(0, _DEPENDS_ON_BATCH)
            return False
        return True
