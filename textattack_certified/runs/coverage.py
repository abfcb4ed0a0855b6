"""How much of the texts a threat model can change. What it cannot change is always robust."""

from collections.abc import Iterable
from functools import lru_cache

from ..threats.model import ThreatModel

# By each attacker's name: its `changeable_texts` among all the texts, and its `changeable_words`
# among the `sampled_words`, which are those of the first texts.
Coverage = dict[str, dict[str, int]]

TEXTS_SAMPLED = 300
_WORDS_REMEMBERED = 200_000


def coverage_of(threat: ThreatModel, texts: Iterable[str]) -> Coverage:
    tests = {each.name: lru_cache(_WORDS_REMEMBERED)(each.can_change) for each in threat.attackers}
    keys = ("changeable_texts", "changeable_words", "sampled_words")
    coverage = {name: dict.fromkeys(keys, 0) for name in tests}
    for number, text in enumerate(texts):
        sampled = threat.words.split(text) if number < TEXTS_SAMPLED else []
        for name, can_change in tests.items():
            counts = coverage[name]
            matches = threat.words.matches(text)
            counts["changeable_texts"] += any(can_change(match[0]) for match in matches)
            counts["changeable_words"] += sum(map(can_change, sampled))
            counts["sampled_words"] += len(sampled)
    return coverage
