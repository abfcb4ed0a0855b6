"""What `synonyms` shows of a word, and of a threat model that is more than a table."""

from ..stock.wording import covered_changes, edit_in_words
from ..threats.model import ThreatModel
from . import display

_EXAMPLES = 6


def show_threat(threat: ThreatModel, as_json: bool) -> None:
    """What each attacker may do."""
    if as_json:
        display.json_of(threat.describe())
        return
    for attacker in threat.attackers:
        for text in _lines_of_rules(attacker):
            display.line(text)


def show_word(threat: ThreatModel, word: str, as_json: bool) -> None:
    """What a table, or each attacker, can make of `word`."""
    candidates = threat.candidates(word)
    reason = None if threat.disguises else threat.reason_not_covered(word)
    if as_json:
        found: dict[str, object] = {"word": word, "synonyms": candidates, "doubt": reason}
        if not threat.is_table:
            found["attackers"] = {each.name: each.candidates(word) for each in threat.attackers}
        display.json_of(found)
        return
    if threat.is_table:
        display.line(f"{word}: {', '.join(candidates) or '(no synonyms)'}")
    else:
        for attacker in threat.attackers:
            for text in _lines_of_word(attacker, word):
                display.line(text)
    if reason:
        display.line(f"Texts with it cannot be certified: {reason}.")


def _lines_of_word(attacker: ThreatModel, word: str) -> list[str]:
    """Every synonym, and a few typos of each kind. A string counts under its first kind."""
    candidates = attacker.candidates(word)
    rules = attacker.rules
    if attacker.disguises and not candidates:
        return _lines_of_rules(attacker)
    if not candidates:
        return [f"{word}, under {attacker.name}: {_why_unchanged(attacker, word)}"]
    lines = [f"{word}, under {attacker.name}: {len(candidates):,} in all"]
    synonyms = dict.fromkeys(candidates)
    typo_lines = []
    for edit in rules.edits if rules else ():
        typos = [typo for typo in dict.fromkeys(edit.of(word)) if typo in synonyms]
        for typo in typos:
            del synonyms[typo]
        if typos:
            typo_lines.append(f"  {edit_in_words(edit)} ({len(typos):,}): {_some_of(typos)}")
    if synonyms:
        lines.append(f"  synonyms ({len(synonyms):,}): {', '.join(synonyms)}")
    if any(line.endswith("...") for line in typo_lines):
        typo_lines.append("  --json lists them all.")
    return lines + typo_lines


def _some_of(typos: list[str]) -> str:
    if len(typos) <= _EXAMPLES:
        return ", ".join(typos)
    spread = [typos[number * len(typos) // _EXAMPLES] for number in range(_EXAMPLES)]
    return ", ".join([*spread, "..."])


def _why_unchanged(attacker: ThreatModel, word: str) -> str:
    rules = attacker.rules
    if not attacker.words.is_word(word):
        return f"not one word, but {attacker.words.split(word)}. Ask about each."
    if rules and word in rules.stop_words:
        return "a stop word, which is spared in this very spelling"
    if rules and len(word) < rules.min_length:
        return f"spared, as it has fewer than {rules.min_length} characters"
    return "(no changes)"


def _lines_of_rules(attacker: ThreatModel) -> list[str]:
    if attacker.disguises:
        return [attacker.name, f"  {covered_changes(attacker)[0]}"]
    rules = attacker.rules
    facts: dict[str, object] = {}
    if words := sum(map(bool, attacker.table.synonyms.values())):
        facts["synonyms"] = f"a table, for {words:,} words"
    if rules:
        facts |= {
            "WordNet": rules.wordnet and f"every lemma of one word (fingerprint {rules.wordnet})",
            "typos": "; ".join(dict.fromkeys(map(edit_in_words, rules.edits))),
            "stop words spared": len(rules.stop_words),
            "shortest word changed": rules.min_length > 1 and rules.min_length,
            "edit distance": rules.max_distance,
            "further constraints": rules.filtered and "ignored",
        }
    facts["cap on swaps"] = "none" if attacker.max_swaps is None else str(attacker.max_swaps)
    return [attacker.name, *(f"  {key:22} {value}" for key, value in facts.items() if value)]
