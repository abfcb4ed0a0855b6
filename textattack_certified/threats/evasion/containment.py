"""Whether one text holds another in disguise.

A set of places in the longer text's skeleton is an integer, whose bit n stands for the place after
n symbols. Reading the shorter text moves all of them on at once.
"""

from functools import cache, reduce
from operator import or_

from ..model import ThreatModel
from .skeleton import Skeletons


class _Reader:
    def __init__(self, text: str, skeletons: Skeletons) -> None:
        self._skeletons = skeletons
        self._backwards = skeletons.of(text)[::-1]
        self._symbols = set(self._backwards)
        self._before = cache(self._places_before)
        self.everywhere = (2 << len(self._backwards)) - 1

    def _places_before(self, readings: frozenset[str]) -> int:
        """Those whose next symbol has one of these readings."""
        of = self._skeletons.readings
        bits = {ord(symbol): "01"[not of(symbol).isdisjoint(readings)] for symbol in self._symbols}
        return int("0" + self._backwards.translate(bits), 2)

    def after(self, places: int, text: str) -> int:
        """Where a disguise of `text` can end, if it starts at one of `places`."""
        optional = self._before(frozenset([""]))
        for symbol in self._skeletons.of(text):
            if not places:
                break
            readings = self._skeletons.readings(symbol)
            places |= ((places & optional) + optional) ^ optional  # The carry crosses each run.
            moved = (places & self._before(readings - {""})) << 1
            places = moved | places if "" in readings else moved
        return places

    def after_anything(self, places: int) -> int:
        return self.everywhere & -(places & -places)


def holds_disguised(
    text: str, original: str, skeletons: Skeletons, swaps: ThreatModel, edits: int
) -> bool:
    """The original's words may first get the threat's swaps, or `edits` of them become anything.

    To insert a word is to replace its neighbour with both.
    """
    reader = _Reader(text, skeletons)
    cap = edits or swaps.max_swaps
    # Entry k has the places reached with k changes or fewer. Without a cap there is one entry.
    reached = [reader.everywhere] * (1 + min(cap or 0, len(original)))

    def changed(places: int, word: str) -> int:
        if edits:
            return reader.after_anything(places)
        return reduce(or_, (reader.after(places, new) for new in swaps.candidates(word)), 0)

    end = 0
    for start, stop in swaps.words.spans(original):
        word = original[start:stop]
        before = [reader.after(places, original[end:start]) for places in reached]
        may_change = before if cap is None else [0, *before]
        reached = [
            reader.after(places, word) | changed(fewer, word)
            for places, fewer in zip(before, may_change, strict=False)
        ]
        end = stop
    return bool(reader.after(reached[-1], original[end:]))
