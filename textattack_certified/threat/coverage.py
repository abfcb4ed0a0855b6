"""How much of the texts a threat model can change. What it cannot change is always robust."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice

from ..support.console import note
from ..support.errors import excerpt
from .model import ThreatModel

# By each attacker's name: its `changeable_texts` among all the texts, and its `changeable_words`
# among the `sampled_words`, which are those of the first texts.
Coverage = dict[str, dict[str, int]]

# An attacker that can change less than this share of the texts puts a model to no real test.
LEAST_SHARE_OF_TEXTS = 0.05
_TEXTS_SAMPLED = 300
# Fewer words than this say nothing about a table.
_LEAST_WORDS = 20
# Jia's table opens half of the words of English reviews.
_LEAST_SHARE_OF_WORDS = 0.02
_WORDS_REMEMBERED = 200_000


def coverage_of(threat: ThreatModel, texts: Iterable[str]) -> Coverage:
    tests = {attacker.name: _can_change(attacker) for attacker in threat.attackers}
    keys = ("changeable_texts", "changeable_words", "sampled_words")
    coverage = {name: dict.fromkeys(keys, 0) for name in tests}
    word = re.compile(threat.words.pattern)
    for number, text in enumerate(texts):
        sampled = threat.words.split(text) if number < _TEXTS_SAMPLED else []
        for name, can_change in tests.items():
            counts = coverage[name]
            counts["changeable_texts"] += any(can_change(match[0]) for match in word.finditer(text))
            counts["changeable_words"] += sum(map(can_change, sampled))
            counts["sampled_words"] += len(sampled)
    return coverage


def _can_change(attacker: ThreatModel) -> Callable[[str], bool]:
    @lru_cache(_WORDS_REMEMBERED)
    def can_change(word: str) -> bool:
        return attacker.max_swaps != 0 and bool(attacker.candidates(word, most=1))

    return can_change


def total_coverage(shards: Iterable[Coverage]) -> Coverage:
    totals: dict[str, Counter[str]] = {}
    for coverage in shards:
        for name, counts in coverage.items():
            totals.setdefault(name, Counter()).update(counts)
    return {name: dict(counts) for name, counts in totals.items()}


def coverage_warnings(coverage: Coverage, texts: int) -> list[str]:
    """One for each attacker that can change next to nothing, as with a misread or foreign table."""
    warnings = []
    for name, counts in coverage.items():
        words, changeable = counts["sampled_words"], counts["changeable_words"]
        few_words = words >= _LEAST_WORDS and changeable < _LEAST_SHARE_OF_WORDS * words
        if few_words or counts["changeable_texts"] < LEAST_SHARE_OF_TEXTS * texts:
            warnings.append(
                f"Warning: {excerpt(name)} can change {counts['changeable_texts']:,} of the "
                f"{texts:,} texts, with typos or synonyms for only {changeable:,} of the {words:,} "
                "words sampled, so its figures say little. Unless the cap on swaps is 0, see how a "
                "table was read with: textattack-certified synonyms SYN --word WORD"
            )
    return warnings


def note_coverage(threat: ThreatModel, texts: Iterable[str]) -> None:
    """Warn of what the first texts show."""
    sampled = list(islice(texts, _TEXTS_SAMPLED))
    for warning in coverage_warnings(coverage_of(threat, sampled), len(sampled)):
        note(warning)
