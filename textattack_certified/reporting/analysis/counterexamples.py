"""A model's counterexamples, and the swaps that break the most texts."""

from collections import Counter, defaultdict
from typing import NamedTuple, TypedDict

from ...results import Record, for_users
from ...support.pairs import BOTH
from ...threats.model import Swap, ThreatModel, swaps_between
from ..evaluations import Evaluation, ReportedRun

_SWAPS_LISTED = 15
_EXAMPLES_OF_A_SWAP = 3
_WORDS_LISTED = 10


class RecordTexts(TypedDict):
    index: int
    text: str | list[str]
    counterexample: str | list[str] | None


def texts_of_record(record: Record) -> RecordTexts:
    shown = for_users(record)
    return {"index": shown.index, "text": shown.text, "counterexample": shown.counterexample}


class SwapRow(TypedDict):
    """An entry of `Report.swaps`."""

    model: str
    data: str
    old: str
    new: str
    texts: int
    alone: int
    examples: list[RecordTexts]


class Counterexample(NamedTuple):
    """`attacker` is the threat under which it was found, or the stock attack that found it."""

    record: Record
    threat: ThreatModel
    attacker: str
    swaps: list[Swap]


def swaps_in(record: Record, threat: ThreatModel) -> list[Swap] | None:
    """Those that make the counterexample, inside the threat or not. None if no swaps make it."""
    if record.counterexample is None:
        return []
    if any(attacker.disguises for attacker in threat.attackers):
        return None
    words = (threat.attackers[0].on_pairs(BOTH) if threat.change else threat).words
    swaps = swaps_between(record.text, record.counterexample, words)
    # Only the threat can follow a swap that brings marks with it, as `Dr.` and `dont'` do.
    return threat.swaps(record.text, record.counterexample) if swaps is None else swaps


def in_pieces(text: str, swaps: list[Swap]) -> list[tuple[str, str | None]]:
    """The text in pieces, each with what replaced it, or with None."""
    pieces: list[tuple[str, str | None]] = []
    end = 0
    for swap in swaps:
        pieces += [(text[end : swap.start], None), (swap.old, swap.new)]
        end = swap.stop
    return [*pieces, (text[end:], None)]


def successes(evaluation: Evaluation) -> list[tuple[ReportedRun, Record]]:
    """Every one that a run holds, for each of several attackers and from outside a threat too."""
    runs = [part for run in evaluation.sorted_runs for part in run.by_attacker or (run,)]
    return [(run, record) for run in runs for record in run.successes]


class CommonSwaps:
    """Swaps and words, by the number of texts whose shortest counterexample has them.

    A text has one shortest counterexample under each threat and each stock attack.

    Attributes:
        texts: How many texts were broken by swapping words.
        ranked: The commonest swaps, each with its shortest counterexample. `alone` counts the
            texts that need no other swap to break.
        words: The words that are swapped most often, each with its number of texts.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        by_swap: dict[tuple[str, str], dict[str, Counterexample]] = defaultdict(dict)
        by_word: dict[str, set[str]] = defaultdict(set)
        for example in _shortest(evaluation):
            key = example.threat.table.key
            for swap in example.swaps:
                by_swap[key(swap.old), key(swap.new)].setdefault(example.record.text, example)
                by_word[key(swap.old)].add(example.record.text)
        self.texts = len(set().union(*by_word.values()))
        counts = Counter({word: len(by_word[word]) for word in sorted(by_word)})
        self.words = counts.most_common(_WORDS_LISTED)
        ranked = []
        for old, new in sorted(by_swap):
            examples = list(by_swap[old, new].values())
            records = [example.record for example in examples[:_EXAMPLES_OF_A_SWAP]]
            row: SwapRow = {
                "model": evaluation.name,
                "data": evaluation.data,
                "old": old,
                "new": new,
                "texts": len(examples),
                "alone": sum(len(example.swaps) == 1 for example in examples),
                "examples": list(map(texts_of_record, records)),
            }
            ranked.append((row, examples[0]))
        ranked.sort(key=lambda pair: (-pair[0]["texts"], -pair[0]["alone"]))
        self.ranked = ranked[:_SWAPS_LISTED]


def _shortest(evaluation: Evaluation) -> list[Counterexample]:
    """Those with fewest swaps come first, and among them the shortest texts."""
    found = [
        Counterexample(
            record, run.threat, run.name if run.is_stock_attack else run.threat_name, swaps
        )
        for run, record in successes(evaluation)
        if (swaps := swaps_in(record, run.threat))
    ]
    shortest: dict[tuple[str, str], Counterexample] = {}
    for example in sorted(found, key=lambda each: (len(each.swaps), len(each.record.text))):
        shortest.setdefault((example.attacker, example.record.text), example)
    return list(shortest.values())
