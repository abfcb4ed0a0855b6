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

# Given a count, returns the classes of that many new noisy copies of one text.
Draw = Callable[[int], Array]
# The vote of a copy whose scores are not numbers. It counts as a draw, and for no class.
NO_CLASS = -1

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
    """`votes` of `draws` went to the class, whose probability is at least `lower`.

    `passed` says whether that shows the probability to be above the threshold.
    """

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
        """The probability of error that is allowed for each text."""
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
            return self.winner(count_votes(draw(self.votes), classes))
        counts = np.zeros(classes, np.int64)
        drawn = 0
        most = min(self.max_votes, _MAX_PREDICT_VOTES)
        # Any of the other classes could wrongly beat the true winner, so they share alpha.
        alpha_each = self.alpha / (classes - 1)
        while drawn < most:
            size = min(max(_FIRST_ROUND, drawn), most - drawn)
            counts += count_votes(draw(size), classes)
            drawn += size
            second, first = np.sort(counts)[-2:]
            if shows_above(first, first + second, 0.5, alpha_each):
                return int(counts.argmax())
        return None

    def winner(self, counts: Array) -> int | None:
        """The class with the most votes, if a two-sided binomial test puts it above the second."""
        second, first = np.sort(counts)[-2:]
        p_value = 2 * bdtr(second, first + second, 0.5)
        return int(counts.argmax()) if p_value <= self.alpha else None

    def fixed_test(self, hits: int, draws: int, tau: float) -> Evidence:
        """Whether a class's probability is above `tau`. The class and `draws` were fixed first."""
        lower = clopper_pearson_lower(hits, draws, self.alpha)
        return Evidence(hits, draws, lower, lower > tau)

    def sequential_test(self, draw: Draw, own: int, tau: float) -> Evidence:
        """Whether the probability of class `own`, chosen before these draws, is above `tau`.

        Samples are drawn in rounds, but the test is applied after each vote. It stops at the first
        that shows the probability to be above `tau`, or below it. Giving up is always sound.
        """
        hits = 0
        draws = 0
        passed = False
        while self._can_pass(hits, draws, tau):
            size = min(max(_FIRST_ROUND, draws // 3), self.max_votes - draws)
            hits_so_far = hits + np.cumsum(draw(size) == own)
            draws_so_far = draws + np.arange(1, size + 1)
            above = shows_above(hits_so_far, draws_so_far, tau, self.alpha)
            below = shows_above(draws_so_far - hits_so_far, draws_so_far, 1 - tau, self.alpha)
            deciding_votes = np.flatnonzero(above | below)
            last = deciding_votes[0] if len(deciding_votes) else size - 1
            hits = int(hits_so_far[last])
            draws = int(draws_so_far[last])
            passed = bool(above[last])
            if len(deciding_votes):
                break
        lower = sequential_lower(hits, draws, self.alpha)
        if passed:
            lower = max(lower, tau)  # Bisection can end just below a threshold that was passed.
        return Evidence(hits, draws, lower, passed)

    def _can_pass(self, hits: int, draws: int, tau: float) -> bool:
        """Whether the test would pass if all the votes that are left went to the class."""
        left = self.max_votes - draws
        if left <= 0 or tau >= 1:
            return False
        return bool(shows_above(hits + left, draws + left, tau, self.alpha))


def count_votes(votes: Array, classes: int) -> Array:
    """How many votes each class got."""
    return np.bincount(votes[votes != NO_CLASS], minlength=classes)
