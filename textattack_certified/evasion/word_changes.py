"""A greedy choice of the words to change before a text is disguised."""

import random
from collections.abc import Callable, Sequence

from ..support.arrays import Array
from ..threats.evasion.model import Disguise
from ..threats.model import ThreatModel
from ..threats.words import substitute

# These keep the queries for one text to some hundreds.
_WORDS_RANKED = 150
_WORDS_CHANGED = 30
_CANDIDATES_TRIED = 16


def with_changed_words(
    text: str, threat: ThreatModel, margins: Callable[[Sequence[str]], Array], rng: random.Random
) -> str:
    """The words whose loss costs most are deleted under `edits-K`, and otherwise swapped."""
    edits = threat.edits if isinstance(threat, Disguise) else 0
    spans = threat.words.spans(text)
    words = [text[start:stop] for start, stop in spans]
    positions = [at for at, word in enumerate(words) if edits or threat.candidates(word, most=1)]
    positions = rng.sample(positions, min(len(positions), _WORDS_RANKED))
    if not positions:
        return text
    without = margins([substitute(text, spans, {at: ""}) for at in positions])
    (least,) = margins([text])
    swaps: dict[int, str] = {}
    for rank in without.argsort(kind="stable")[:_WORDS_CHANGED]:
        if least < 0 or len(swaps) == (edits or threat.max_swaps):
            break
        at = positions[rank]
        candidates = [""] if edits else threat.candidates(words[at])
        candidates = rng.sample(candidates, min(len(candidates), _CANDIDATES_TRIED))
        left = margins([substitute(text, spans, swaps | {at: new}) for new in candidates])
        if left.min() < least:
            least = left.min()
            swaps[at] = candidates[left.argmin()]
    return substitute(text, spans, swaps)
