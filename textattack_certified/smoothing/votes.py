"""PREDICT and CERTIFY (UniT, Algorithm 1), with a fixed number of votes or a sequential test."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ..support.arrays import Array
from ..support.errors import InputError
from .statistics import clopper_pearson_lower, sequential_lower, shows_above

# Gives the classes of that many fresh samples. -1 is a vote for no class.
Draw = Callable[[int], Array]

DEFAULT_MAX_VOTES = 9000
PILOT_VOTES = 100
_FIRST_ROUND = 16
# A vote that this many samples cannot call is too close to certify, and ends in abstention.
_MAX_PREDICT_VOTES = 1000


def generator(text: str, seed: int, purpose: str) -> np.random.Generator:
    """Noise that depends on the text and the seed alone, and differs for each purpose."""
    digest = hashlib.sha256(f"{seed} {purpose} {text}".encode(errors="surrogatepass")).digest()
    return np.random.default_rng(int.from_bytes(digest))


class Evidence(NamedTuple):
    """`votes` of `draws` went to the class, whose chance is at least `lower`."""

    votes: int
    draws: int
    lower: float
    passed: bool


@dataclass(frozen=True)
class Voting:
    """With `votes`, that many are drawn. Otherwise sampling stops once the answer is clear."""

    confidence: float = 0.999
    votes: int | None = None
    max_votes: int = DEFAULT_MAX_VOTES

    def __post_init__(self) -> None:
        if not 0.5 <= self.confidence < 1:
            raise InputError(
                f"--confidence runs from 0.5 to below 1, such as 0.999, not {self.confidence}."
            )
        for name, count in (("--votes", self.votes), ("--max-votes", self.max_votes)):
            if count is not None and (not isinstance(count, int) or count < 1):
                raise InputError(f"{name} needs a whole number, 1 or more, and not {count}.")

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @cached_property
    def reach(self) -> float:
        """The highest threshold that unanimous votes can pass."""
        if self.votes:
            return clopper_pearson_lower(self.votes, self.votes, self.alpha)
        return sequential_lower(self.max_votes, self.max_votes, self.alpha)

    def predict(self, draw: Draw, classes: int) -> int | None:
        """The smoothed model's class, wrong with probability at most alpha, or None to abstain."""
        if self.votes:
            return self.winner(tally(draw(self.votes), classes))
        counts, drawn = np.zeros(classes, np.int64), 0
        most = min(self.max_votes, _MAX_PREDICT_VOTES)
        while drawn < most:
            size = min(max(_FIRST_ROUND, drawn), most - drawn)
            counts, drawn = counts + tally(draw(size), classes), drawn + size
            second, first = np.sort(counts)[-2:]
            # Any of the other classes could wrongly pull ahead of the true winner.
            if shows_above(first, first + second, 0.5, self.alpha / (classes - 1)):
                return int(counts.argmax())
        return None

    def winner(self, counts: Array) -> int | None:
        """The two-sided binomial test of the first class against the second."""
        second, first = np.sort(counts)[-2:]
        return int(counts.argmax()) if 2 * bdtr(second, first + second, 0.5) <= self.alpha else None

    def fixed_test(self, hits: int, draws: int, tau: float) -> Evidence:
        lower = clopper_pearson_lower(hits, draws, self.alpha)
        return Evidence(hits, draws, lower, lower > tau)

    def sequential_test(self, draw: Draw, own: int, tau: float) -> Evidence:
        """Whether the chance of class `own`, chosen before these draws, is above `tau`."""
        hits = draws = 0
        passed = False
        # Giving up is always sound. Stop once even a perfect run of the votes left would not do.
        while not passed and self._can_pass(hits, draws, tau):
            size = min(max(_FIRST_ROUND, draws // 3), self.max_votes - draws)
            running = hits + np.cumsum(draw(size) == own)
            counts = draws + np.arange(1, size + 1)
            above = shows_above(running, counts, tau, self.alpha)
            decided = above | shows_above(counts - running, counts, 1 - tau, self.alpha)
            last = int(decided.argmax()) if decided.any() else size - 1
            hits, draws, passed = int(running[last]), int(counts[last]), bool(above[last])
            if decided.any():
                break
        lower = sequential_lower(hits, draws, self.alpha)
        return Evidence(hits, draws, max(lower, tau) if passed else lower, passed)

    def _can_pass(self, hits: int, draws: int, tau: float) -> bool:
        left = self.max_votes - draws
        return (
            left > 0 and tau < 1 and bool(shows_above(hits + left, draws + left, tau, self.alpha))
        )


def tally(votes: Array, classes: int) -> Array:
    return np.bincount(votes[votes >= 0], minlength=classes)
