"""What a threat model covers, in words, for reports and model cards."""

from string import ascii_letters

from ..support.pairs import BOTH, FIRST, SECOND
from ..threats.evasion.model import EVASION, HIDDEN_CHARACTERS, Disguise
from ..threats.model import ThreatModel
from ..threats.rules import Rules
from ..threats.typos import Edit

_EDITS = {
    "delete": "a character deleted",
    "substitute": "a character replaced by {letter}",
    "keyboard": "an ASCII letter replaced by a neighbouring key",
    "insert": "{letter} inserted before a character",
    "append": "{letter} added at the end",
    "transpose": "two neighbouring characters swapped",
}
_DISGUISES = {
    HIDDEN_CHARACTERS: (
        "A text may get any number of invisible characters, look-alikes from other scripts, styled "
        "letters, backspaces and reorderings."
    ),
    EVASION: (
        "Every character may be disguised, by hidden characters, case, accents, spaces, "
        "punctuation or ASCII look-alikes, and any text may be put before and after."
    ),
}
_WHOSE = {
    None: "a text's",
    FIRST: "the first text's",
    SECOND: "the second text's",
    BOTH: "a pair's",
}
_SKIPPED = {
    (True, False): "the first",
    (False, True): "the last",
    (True, True): "the first or last",
}


def covered_changes(threat: ThreatModel) -> list[str]:
    """One sentence for each attacker, in the order of `threat.attackers`.

    A folder's threat comes from `stored.read_threat`: its description alone lacks the letters.

    >>> from .named import load_threat
    >>> covered_changes(load_threat("starter", max_swaps=2))
    ["Up to 2 of a text's words may each become a synonym from the table."]
    """
    return list(map(_sentence, threat.attackers))


def _sentence(attacker: ThreatModel) -> str:
    if not isinstance(attacker, Disguise):
        return _swaps_in_words(attacker)
    words = ""
    if attacker.word_swaps:
        words = f"{_swaps_in_words(attacker)} "
    elif attacker.edits:
        words = f"Up to {attacker.edits} of a text's words may be replaced, deleted or inserted. "
    return words + _DISGUISES[attacker.kind]


def _swaps_in_words(attacker: ThreatModel) -> str:
    rules = attacker.rules
    changes = []
    if attacker.table.synonyms or not rules:
        changes.append("a synonym from the table")
    if rules and rules.wordnet:
        changes.append("a one-word synonym from WordNet")
    if rules and rules.edits:
        edits = "; ".join(dict.fromkeys(map(edit_in_words, rules.edits)))
        changes.append(f"a typo of one edit ({edits})")
    cap = attacker.max_swaps
    words = "Any number" if cap is None else f"Up to {cap}"
    whose = _WHOSE[attacker.change]
    return f"{words} of {whose} words may each become {' or '.join(changes)}{_spared(rules)}."


def edit_in_words(edit: Edit) -> str:
    is_ascii = set(edit.letters) == set(ascii_letters)
    letter = "an ASCII letter" if is_ascii else f"one of '{edit.letters}'"
    described = _EDITS[edit.kind].format(letter=letter)
    skipped = _SKIPPED.get((edit.skip_first, edit.skip_last))
    return f"{described}, but not at {skipped} character" if skipped else described


def _spared(rules: Rules | None) -> str:
    spared = []
    if rules and rules.stop_words:
        spared.append(f"a list of {len(rules.stop_words):,} stop words")
    if rules and rules.min_length > 1:
        spared.append(f"words of under {rules.min_length} characters")
    return f", except for {' and '.join(spared)}" if spared else ""
