"""What to fix: a model's counterexamples, and the swaps that break the most texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ...results import Record
from ..evaluations import Run, Study
from ..page.examples import Example
from .crosscheck import Finding

_SWAPS_LISTED = 15
_EXAMPLES_OF_A_SWAP = 3
_WORDS_LISTED = 10


def counterexamples(study: Study, findings: dict[Run, Finding]) -> list[Example]:
    """Every one that a run holds, for each of several attackers and from outside a threat too."""
    found = []
    for run in study.sorted_runs:
        for part in run.parts or [run]:
            records: Iterable[Record] = findings[run].successes if run in findings else part.records
            found += [Example(study, part, r) for r in records if r.counterexample is not None]
    return found


class Fixes:
    """A study's swaps and words, by the number of texts whose shortest counterexample has them.

    A text has one shortest counterexample under each threat and each recipe or log.

    Attributes:
        texts: How many texts were broken by swapping words.
        swaps: The commonest swaps. `alone` counts the texts that need no other swap to break.
        words: The words that are swapped most often, each with its number of texts.
    """

    def __init__(self, study: Study, findings: dict[Run, Finding]) -> None:
        self._study = study
        by_swap: dict[tuple[str, str], dict[str, Example]] = defaultdict(dict)
        by_word: dict[str, set[str]] = defaultdict(set)
        for example in _shortest(counterexamples(study, findings)):
            key = example.threat.table.key
            for swap in example.swaps or ():
                by_swap[key(swap.old), key(swap.new)].setdefault(example.record.text, example)
                by_word[key(swap.old)].add(example.record.text)
        self.texts = len(set().union(*by_word.values()))
        swaps = [_entry(*swap, list(by_swap[swap].values())) for swap in sorted(by_swap)]
        swaps.sort(key=lambda swap: (-swap["texts"], -swap["alone"]))
        self.swaps = swaps[:_SWAPS_LISTED]
        counts = Counter({word: len(by_word[word]) for word in sorted(by_word)})
        self.words = counts.most_common(_WORDS_LISTED)

    def rows(self) -> list[dict[str, Any]]:
        """`swaps` as JSON can hold them."""
        names = {"model": self._study.name, "data": self._study.data}
        return [
            names | swap | {"examples": [_plain(each.record) for each in swap["examples"]]}
            for swap in self.swaps
        ]


def _shortest(examples: list[Example]) -> list[Example]:
    """Those with fewest swaps come first, and among them the shortest texts."""
    shortest: dict[tuple[str, str], Example] = {}
    swapped = [example for example in examples if example.swaps]
    for example in sorted(swapped, key=lambda each: (len(each.swaps or ()), len(each.record.text))):
        shortest.setdefault((example.attacker, example.record.text), example)
    return list(shortest.values())


def _entry(old: str, new: str, examples: list[Example]) -> dict[str, Any]:
    return {
        "old": old,
        "new": new,
        "texts": len(examples),
        "alone": sum(len(example.swaps or ()) == 1 for example in examples),
        "examples": examples[:_EXAMPLES_OF_A_SWAP],
    }


def _plain(record: Record) -> dict[str, Any]:
    return {"index": record.index, "text": record.text, "counterexample": record.counterexample}
