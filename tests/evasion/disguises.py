"""Random disguises, written from the manual's list and without the package's tricks."""

import sys
import unicodedata
from collections import defaultdict
from functools import cache

from confusable_homoglyphs.confusables import confusables_data

LEET = {"a": "4@", "e": "3", "i": "1!|l", "l": "1I", "o": "0", "s": "5$", "t": "7+", "0": "O"}
INVISIBLE = "\u200b\u200c\u200d\u2060\xad\ufeff\ufe0f\U000e0100"
SEPARATORS = [" ", ".", "-", "\n", "!", "$", "!!!|", "\u0301", "\U0001f600"]


def confusables():
    """Each pair of Unicode's list, both ways round."""
    for source, entries in confusables_data.items():
        for entry in entries:
            yield source.strip("\u200e"), entry["c"].strip("\u200e")


@cache
def compatibility_forms():
    characters = map(chr, range(sys.maxunicode + 1))
    forms = ((each, unicodedata.normalize("NFKD", each)) for each in characters)
    return [(each, form) for each, form in forms if each != form]


@cache
def _look_alikes():
    found = defaultdict(list)
    for character, form in (*confusables(), *compatibility_forms()):
        if form.isascii() and form.isalnum() and len(form) == len(character) == 1:
            found[form].append(character)
    return found


def disguised(text, rng):
    rate = rng.random()
    parts = []
    for character in text:
        if rng.random() < rate:
            choices = [character.swapcase(), *LEET.get(character, "")]
            choices += rng.choices(_look_alikes().get(character, character), k=3)
            if character.isascii() and character.isprintable():
                choices.append(chr(0xE0000 + ord(character)))
            character = "" if character in " .," else rng.choice(choices)
        parts.append(character)
        if rng.random() < rate / 2:
            parts.append(rng.choice([*INVISIBLE, *SEPARATORS]))
    return "".join(parts)


def padded(text, rng, words):
    before, after = (" ".join(rng.choices(words, k=rng.choice([0, 3, 200]))) for _ in range(2))
    return before + text + after
