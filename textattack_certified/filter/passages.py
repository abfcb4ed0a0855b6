"""The passages that caught a text."""

import re

import numpy as np

from .predictor import ALARM, Scorer
from .scanning import Scanner

# A passage is widened to whole words, by at most so many characters on each side.
_REST_OF_WORD = re.compile(r"\w{0,20}")
_AROUND_AN_ALARM = 30


def passages(text: str, ends: list[int], scorer: Scorer, scanner: Scanner) -> list[str]:
    """Where the heaviest features are, of which there are just enough to reach the threshold.

    `ends` are the positions at which the best stretches end. A text that is flagged outright has
    none, and gets the surroundings of its first control character or optional symbol.
    """
    skeletons = scorer.features.skeletons
    skeleton = skeletons.of(text)
    positions = scanner.positions(skeleton)
    lengths = np.fromiter(map(len, map(skeletons.__getitem__, map(ord, text))), np.int32, len(text))
    character_of = lengths.cumsum().searchsorted
    if not ends:
        alarm = ALARM.search(text)
        longest_wait = np.bincount(positions, minlength=1).argmax()
        at = alarm.start() if alarm else int(character_of(positions.searchsorted(longest_wait)))
        return [text[max(at - _AROUND_AN_ALARM, 0) : at + _AROUND_AN_ALARM]]

    found = []
    for end in ends:
        first, last = positions.searchsorted(
            [end - scorer.width - scorer.features.longest, end + 1]
        )
        matches = scanner.matches(skeleton[first:last])
        offset = positions[first - 1] if first else 0
        places = zip(matches.features.tolist(), (matches.positions + offset).tolist(), strict=True)
        inside = {number: place for number, place in places if place > end - scorer.width}
        found += [(scorer.features.names[number], place) for number, place in inside.items()]

    spans = []
    total = 0
    for feature, place in sorted(found, key=lambda pair: -scorer.weights[pair[0]]):
        if total >= scorer.threshold:
            break
        total += scorer.weights[feature]
        spans.append((place - len(feature) + 1, place + 1))
    symbols = positions.searchsorted(np.reshape(spans, (-1, 2))) - [0, 1]
    return _merged(text, sorted(character_of(symbols, "right").tolist()))


def _merged(text: str, spans: list[list[int]]) -> list[str]:
    """From the first and the last character of each feature."""
    merged: list[list[int]] = []
    for first, last in spans:
        before = text[max(first - 20, 0) : first][::-1]
        start = first - len(_REST_OF_WORD.findall(before)[0])
        stop = last + 1 + len(_REST_OF_WORD.findall(text[last + 1 : last + 21])[0])
        if merged and start <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return [text[start:stop].strip() for start, stop in merged]
