"""What all classifiers that are smoothed by random substitution share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from ..labels import Labels
from ..support.arrays import Array
from ..threats.model import ThreatModel
from .model import NoisyScores, Requirement, SmoothedClassifier
from .substitution import Substitution, describe_ceiling, shift

_DRAWS_AT_ONCE = 1024
_MAX_CACHED_CHARACTERS = 50_000_000


class SubstitutionSmoothed(SmoothedClassifier):
    """The vote of a base classifier over copies of a text whose words are replaced at random."""

    def __init__(self, noise: Substitution, labels: Labels, threat: ThreatModel) -> None:
        super().__init__(labels, threat)
        self.noise = noise

    @abstractmethod
    def base_scores(self, texts: Sequence[str]) -> Array:
        """[texts, classes]. The guarantee holds for any function, so it may truncate the texts."""

    def unsmoothed_scores(self, text: str) -> Array:
        return self.base_scores([text])

    def sampler(self, text: str, rng: np.random.Generator) -> NoisyScores:
        cache: dict[str, Array] = {}

        def sample(count: int) -> Array:
            batches = []
            for first in range(0, count, _DRAWS_AT_ONCE):
                drawn = self.noise.draw(text, min(_DRAWS_AT_ONCE, count - first), rng)
                if self.deterministic:
                    batches.append(self._cached_scores(drawn, cache))
                else:
                    # Reusing a random answer would count one vote many times.
                    batches.append(self.base_scores(drawn))
            return np.concatenate(batches)

        return sample

    def _cached_scores(self, drawn: Sequence[str], cache: dict[str, Array]) -> Array:
        """A string that is drawn again is evaluated once, and counted each time."""
        if len(cache) * len(drawn[0]) > _MAX_CACHED_CHARACTERS:
            cache.clear()
        new = [string for string in dict.fromkeys(drawn) if string not in cache]
        if new:
            cache.update(zip(new, self.base_scores(new), strict=True))
        return np.stack([cache[string] for string in drawn])

    def requirement(self, text: str, threat: ThreatModel) -> Requirement:
        """Swaps lower a class's probability by at most q, so above 1/2 + q it keeps a majority."""
        q = shift(self.noise.overlaps(text, threat), threat.max_swaps)
        reason = None
        if q == 1 and not threat.is_table:
            reason = self.noise.reason_without_overlap(text, threat)
        return Requirement(min(1.0, 0.5 + q), {"q": q}, reason)

    def describe_ceiling(self, texts: Iterable[str], threat: ThreatModel, reach: float) -> str:
        return describe_ceiling(self.noise, texts, threat, reach)
