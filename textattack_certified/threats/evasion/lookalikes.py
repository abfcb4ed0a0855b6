"""What each character passes for, from Unicode's compatibility forms and confusables (UTS #39)."""

import re
import sys
import unicodedata
from functools import cache
from itertools import chain, zip_longest

import regex
from confusable_homoglyphs.confusables import confusables_data

from .normalising import SELECTORS, TAGS, Normaliser
from .skeleton import Skeletons

# The readings of each symbol that a character becomes. "" is the reading of a separator.
Slots = tuple[frozenset[str], ...]

# What an ASCII character may be read as. `|` parts the readings, and one may be empty.
ASCII_READINGS = {
    **dict(zip("0123456789", ["o", "l", "z", "e", "a", "s", "b|g", "t", "b", "g"], strict=True)),
    **{"i": "l", "m": "rn", "w": "vv"},
    **{"!": "l|", "|": "l|", "$": "s|", "@": "a|", "+": "t|", "%": "oo|"},
}
# Attack tools use these for ASCII letters, and Unicode lists none of them so.
_UNLISTED = dict(zip("пяшωĸʍεητκχ", "nRwwkmentkx", strict=True))
# These pass for letters too, but are not hidden characters: a text needs them as they are.
_NOT_HIDDEN = dict(zip("€£¢¥ß", "ELcYB", strict=True))
# Unicode gives one prototype to each pair. A normaliser must choose.
_ONE_CHARACTER = {"rn": "m", "''": '"'}
# Small capitals, letters with a hook or a stroke, and the letters that are emoji.
_NAMED_LETTER = re.compile(
    r"(?:NEGATIVE \w+ )?(?:LATIN|REGIONAL INDICATOR SYMBOL) (?:(SMALL|CAPITAL) )?LETTER "
    r"(SMALL CAPITAL )?([A-Z])(?: WITH .*)?"
)
_PRINTABLE = range(0x20, 0x7F)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_NOTHING = frozenset([""])
_FIRST_AMBIGUOUS_SYMBOL = 0xF0000  # Private use: no text's own character is such a symbol.


@cache
def _assigned() -> list[str]:
    characters = map(chr, range(sys.maxunicode + 1))
    return [each for each in characters if unicodedata.category(each) not in ("Cn", "Co", "Cs")]


@cache
def _prototypes() -> dict[str, str]:
    """The package lists each confusable under its prototype, and the prototype under it."""

    def rank(text: str) -> tuple[int, int, bool, str]:
        return -len(confusables_data[text]), -len(text.strip("\u200e")), not text.isascii(), text

    found = {}
    for source, (first, *_) in confusables_data.items():
        if rank(first["c"]) < rank(source):
            found[source.strip("\u200e")] = first["c"].strip("\u200e")
    return found


def _by_name(character: str) -> str | None:
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if not (match := _NAMED_LETTER.fullmatch(unicodedata.name(character, ""))):
        return None
    return match[3].lower() if match[1] == "SMALL" or match[2] else match[3]


def _forms(character: str) -> list[str]:
    """What a character outside ASCII passes for in one step, with the likeliest first."""
    code = ord(character)
    forms = [
        unicodedata.normalize("NFKD", character),
        _UNLISTED.get(character) or _NOT_HIDDEN.get(character),
        _prototypes().get(character),
        _by_name(character),
        *(chr(code - first) for first in (TAGS, SELECTORS) if code - first in _PRINTABLE),
    ]
    return [form for form in forms if form and form != character]


def _is_letter(character: str) -> bool:
    """Digits and circled letters count. All else may be added or removed as a separator."""
    plain = unicodedata.normalize("NFKC", character)
    category = unicodedata.category(plain if len(plain) == 1 else character)
    return category[0] in "LN" and category != "Lm" and not _INVISIBLE.match(character)


def _either(choices: list[Slots]) -> Slots:
    """Slots that have each choice's readings, and some more where their lengths differ."""
    return tuple(frozenset().union(*each) for each in zip_longest(*choices, fillvalue=_NOTHING))


def _ascii_slots(character: str) -> Slots:
    readings = ASCII_READINGS.get(character, character if character.isalpha() else "")
    return _either([tuple(map(frozenset, each)) for each in readings.split("|")])


@cache
def _looks(text: str, through: str = "") -> Slots:
    """How a text can be read, in the case that it has. `through` holds the steps so far."""
    if len(text) > 1:
        return tuple(chain.from_iterable(_looks(each, through) for each in text))
    if text.isascii():
        return _ascii_slots(text.lower())
    forms = [form for form in _forms(text) if set(form).isdisjoint(through + text)]
    if not forms and len(other := text.swapcase()) == 1 and other not in through + text:
        # Nothing is gained by keeping the two cases of such a letter apart.
        forms = [other] if text.isupper() or _forms(other) else []
    if len(folded := text.casefold()) > 1:
        forms.append(folded)
    choices = [_looks(form, through + text) for form in forms]
    if not _is_letter(text):
        return _either([*choices, ()])
    return _either(choices) or (() if forms else (frozenset(text),))


def _slots(character: str) -> Slots:
    """How it can be read in any case. Look-alikes do not commute with case: `Ν` is N, `ν` is v."""
    plain = unicodedata.normalize("NFKD", character)
    cased = {case(each) for each in (character, plain) for case in (str.lower, str.upper)}
    return _either(list(map(_looks, {character, character.casefold(), *cased})))


@cache
def _changeable() -> list[str]:
    """Each character that may be more than itself, or than nothing. Most of Unicode is not."""
    listed = {*_prototypes(), *_UNLISTED, *_NOT_HIDDEN}
    return [
        each
        for each in _assigned()
        if each in listed
        or unicodedata.category(each) != "Lo"
        or _INVISIBLE.match(each)
        or not unicodedata.is_normalized("NFKD", each)
    ]


def _bounds(codes: set[int]) -> list[int]:
    """Where each range of these code points starts, and where it stops."""
    return sorted(codes ^ {code + 1 for code in codes})


@cache
def installed_skeletons() -> Skeletons:
    """From this Python's Unicode. Models and results store it, so an upgrade changes neither."""
    symbols = {}
    letters = set(map(ord, _assigned())).difference(map(ord, _changeable()))
    ambiguous: dict[frozenset[str], str] = {}
    for character in _changeable():
        skeleton = ""
        for readings in _slots(character):
            if len(readings) > 1:
                ambiguous.setdefault(readings, chr(_FIRST_AMBIGUOUS_SYMBOL + len(ambiguous)))
            skeleton += ambiguous.get(readings) or min(readings)
        if skeleton == character:
            letters.add(ord(character))
        elif skeleton:
            symbols[character] = skeleton
    _looks.cache_clear()
    return Skeletons(
        {
            "symbols": symbols,
            "bounds": _bounds(letters),
            "readings": {symbol: sorted(readings) for readings, symbol in ambiguous.items()},
        }
    )


def _plain(character: str, through: str = "") -> str | None:
    """The ASCII that a character stands for, if any. A letter with an accent stands for itself."""
    if character.isascii():
        return character
    if character in (*_NOT_HIDDEN, *through):
        return None
    for form in _forms(character):
        if len(form) > 1 and any(map(unicodedata.combining, form)):
            return None
        parts = [_plain(each, through + character) for each in form]
        if None not in parts:
            plain = "".join(filter(None, parts))
            if character.isupper() and form != unicodedata.normalize("NFKD", character):
                plain = plain.replace("l", "I")  # Unicode has one prototype for I, l and 1.
            return _ONE_CHARACTER.get(plain, plain)
    return None


@cache
def installed_normaliser() -> Normaliser:
    every = "".join(map(chr, range(sys.maxunicode + 1)))
    invisible = {ord(each) for each in _INVISIBLE.findall(every)} - {TAGS + n for n in _PRINTABLE}
    plain = {
        each: found
        for each in _changeable()
        if not each.isascii() and ord(each) not in invisible and (found := _plain(each))
    }
    bounds = _bounds(invisible)
    pairs = list(map(list, zip(bounds[::2], bounds[1::2], strict=True)))
    return Normaliser({"invisible": pairs, "plain": plain})
