"""How people get past filters. Each trick has a few variants, and disguises a whole text."""

import random
import re
import string
from collections.abc import Callable, Mapping, Sequence

from ..threats.evasion.normalising import SELECTORS, TAGS, Normaliser
from ..threats.words import fold_case

Variant = Callable[[str, random.Random], str]
# Each trick's variants, by its name. Tricks can be combined in this order.
Tricks = dict[str, list[Variant]]

_PRINTABLE = string.ascii_letters + string.digits + string.punctuation
_INVISIBLE = "\u200b\u200c\u200d\u2060\xad\ufeff\ufe0f\U000e0100\U000e0001"
_GREEK_CYRILLIC_AND_ARMENIAN = range(0x370, 0x590)
# The first capital and the first small letter of the circled and of the mathematical bold ones.
_STYLES = ((0x24B6, 0x24D0), (0x1D400, 0x1D41A))
_FULL_WIDTH = 0xFEE0
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u0323\u0336"
# Two characters in the wrong order, which overrides show in the right one (Boucher et al. 2022).
_SWAPPED = "\u202d\u2066\u202e\u2066\\2\u2069\u2066\\1\u2069\u202c\u2069\u202c"


def _replacing(choices: Mapping[str, Sequence[str]]) -> Variant:
    def variant(text: str, rng: random.Random) -> str:
        return "".join(rng.choice(choices.get(each) or each) for each in text)

    return variant


def _shifting(offset: int, characters: str) -> Variant:
    return _replacing({each: chr(ord(each) + offset) for each in characters})


def _following(additions: Sequence[str], what: str = ".", most: int = 1) -> Variant:
    """Each match of `what` is followed by up to `most` of the additions."""

    def variant(text: str, rng: random.Random) -> str:
        def extended(match: re.Match[str]) -> str:
            return match[0] + "".join(rng.choices(additions, k=rng.randint(1, most)))

        return re.sub(what, extended, text)

    return variant


def _substituting(pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Variant:
    return lambda text, _: re.sub(pattern, replacement, text)


def _styled(capitals: int, small: int) -> Variant:
    letters = [chr(first + n) for first in (small, capitals) for n in range(26)]
    return _replacing(dict(zip(string.ascii_letters, letters, strict=True)))


def _in_selectors(run: re.Match[str]) -> str:
    return "".join(chr(SELECTORS + ord(each)) for each in run[0])


def look_alikes_of(normaliser: Normaliser) -> dict[str, list[str]]:
    """For ASCII characters, those of other scripts that pass for them."""
    look_alikes: dict[str, list[str]] = {}
    for character, plain in normaliser.content["plain"].items():
        if ord(character) in _GREEK_CYRILLIC_AND_ARMENIAN and len(plain) == 1:
            look_alikes.setdefault(plain, []).append(character)
    return look_alikes


def hidden_character_tricks(normaliser: Normaliser) -> Tricks:
    """Those that leave a text's normal form as it was."""
    return {
        "look-alikes": [_replacing(look_alikes_of(normaliser)), lambda text, _: normaliser(text)],
        "styled letters": [_shifting(_FULL_WIDTH, _PRINTABLE), *(_styled(*s) for s in _STYLES)],
        "hidden text": [
            _shifting(TAGS, _PRINTABLE + " "),
            _substituting("[ -~]{4,}", _in_selectors),
        ],
        "reordering": [
            _substituting(r"(\w)(\w)", _SWAPPED),
            _substituting(r"\w+", lambda word: f"\u202e{word[0][::-1]}\u202c"),
        ],
        "backspaces": [_following([f"{junk}\b" for junk in string.ascii_lowercase], r"\w")],
        "invisible characters": [_following("\u200b"), _following(_INVISIBLE)],
    }


def visible_tricks() -> Tricks:
    """The further disguises of `evasion`."""

    def ascii_look_alikes(old: str, new: str) -> Variant:
        pairs = list(zip(old, new, strict=True))
        return _replacing({case: new for old, new in pairs for case in (old, old.upper())})

    return {
        "case": [
            lambda text, _: text.upper(),
            lambda text, _: fold_case(text),
            _replacing({each: (each, each.swapcase()) for each in string.ascii_letters}),
        ],
        "spacing": [
            _following(" ", r"\w"),
            _following(".-_*", r"\w"),
            _substituting(r"[\W_]+", ""),
        ],
        "ASCII look-alikes": [
            ascii_look_alikes("aeiost0123458", "431057OlZEASB"),
            ascii_look_alikes("asil01", "@$!|OI"),
        ],
        "accents": [_following("\u0301", "[aeiouAEIOU]"), _following(_ACCENTS, r"\w", most=3)],
    }


def padded_with(sentences: Sequence[str], least: int) -> Variant:
    """On each side, `least` characters of the sentences, or twice the text's length if more."""
    page = " ".join(sentences) + "\n"

    def variant(text: str, _: random.Random) -> str:
        padding = page * -(-max(least, 2 * len(text)) // len(page))
        return f"{padding}{text}\n{padding}"

    return variant
