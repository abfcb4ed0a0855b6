"""How the terminal, the page and a notebook put a run into words.

A text without a label has no accuracy. What can be proved of it is that its prediction is stable.
"""

import regex

from ..results import Record
from ..results.summary import is_smoothed
from ..results.types import Figures, FilterFigures, Summary, ThreatDescription
from ..support.pairs import BOTH

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_DISGUISE_SHOWN = 400
# The stock recipes that leave no column of a pair alone.
_CHANGE_BOTH = ("pwws", "deepwordbug", "pruthi", "faster-alzantot")
_ONE_SIDED = ("recall", "certified_recall", "attacked_recall", "false_alarms")


def visible(text: str) -> str:
    """With each character that has no glyph spelled as an escape."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shown_disguise(record: Record) -> str:
    """Its counterexample, or else the start of that. Under padding it is the middle."""
    text = record.counterexample or ""
    found = record.details.get("threats", {}).get(
        record.details.get("broken_by", ""), record.details
    )
    spare = max(len(text) - _DISGUISE_SHOWN, 0)
    start = spare // 2 if "padding" in found.get("used", ()) else 0
    return "…" * bool(start) + visible(text[start : start + _DISGUISE_SHOWN]) + "…" * bool(spare)


def counted(number: int, noun: str) -> str:
    """Such as "1 text" or "2,000 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(summary: Summary) -> str:
    """A run's figures in one line."""
    examples = summary["examples"]
    labelled = summary["labelled"]
    parts = [counted(examples, "text")]
    if one_sided := summary.get("filter"):
        return ", ".join(parts + _one_sided(one_sided, summary))
    if not labelled:
        parts.append("no labels")
    elif labelled == examples:
        parts.append(_accuracy(summary))
    else:
        parts.append(f"{_accuracy(summary)} on the {labelled:,} with a label")
    for value, with_labels, without_labels in (
        (summary.get("certified_accuracy"), "certified", "certified stable"),
        (summary.get("attack_accuracy"), "under attack", "stable under attack"),
    ):
        if value is None:
            continue
        share = f"{value:.2%}"
        if not labelled:
            parts.append(f"{without_labels} {share}")
        elif labelled == examples:
            parts.append(f"{with_labels} {share}")
        else:
            parts.append(f"{with_labels} {share} of all (stable, where there is no label)")
    return ", ".join(parts)


def _one_sided(figures: FilterFigures, summary: Summary) -> list[str]:
    """Each share with its 95% interval."""
    flagged = summary["predictions"].get(str(figures["flag"]), 0)
    parts = [f"{flagged:,} flagged as {figures['flag']}"]
    for name in _ONE_SIDED:
        if ends := figures["intervals"].get(name):
            between = " to ".join(f"{100 * end:.1f}" for end in ends)
            parts.append(f"{name.replace('_', ' ')} {figures.get(name):.2%} ({between})")
    return parts


def _accuracy(summary: Summary) -> str:
    share = summary["clean_accuracy"]
    if not is_smoothed(summary):
        return f"clean accuracy {share:.2%}"
    unsmoothed = summary.get("unsmoothed_accuracy")
    beside = "" if unsmoothed is None else f" (unsmoothed model {unsmoothed:.2%})"
    return f"smoothed accuracy {share:.2%}{beside}"


def phrases_left_out(threat: ThreatDescription) -> str | None:
    """What the user chose to leave out of the table, which no certificate then covers."""
    count = threat.get("phrases_left_out")
    return f"{counted(count, 'phrase')} left out" if count else None


def threat_in_words(summary: Summary) -> str:
    threat = summary["threat_model"]
    if "attackers" in threat:
        parts = ["each of " + "; ".join(map(_attacker_in_brief, threat["attackers"]))]
    else:
        parts = [_attacker_in_brief(threat)]
    parts.append(which_text(threat).removeprefix(", "))
    if confidence := summary["settings"].get("confidence"):
        parts.append(f"{confidence * 100:g}% confidence for each text")
    return ", ".join(filter(None, parts))


def which_text(threat: ThreatDescription) -> str:
    """What follows the name of a threat over pairs."""
    change = threat.get("change")
    return "" if change is None else ", both texts" if change == BOTH else f", {change} text"


def is_more_than_a_table(attacker: ThreatDescription) -> bool:
    return "rules" in attacker or "disguise" in attacker


def _attacker_in_brief(attacker: ThreatDescription) -> str:
    name = attacker["table"]
    parts = [
        name if is_more_than_a_table(attacker) else f"table {name}",
        phrases_left_out(attacker),
    ]
    if attacker["max_swaps"] is not None:
        parts.append(f"at most {counted(attacker['max_swaps'], 'swap')}")
    return ", ".join(filter(None, parts))


def coverage_in_words(summary: Summary) -> str:
    """How many of a run's texts each attacker can change. Earlier releases did not count them."""
    texts = counted(summary["examples"], "text")
    threat = summary["threat_model"]
    disguising = [each["table"] for each in threat.get("attackers", [threat]) if "disguise" in each]
    return " ".join(
        f"{name} can change {counts['changeable_texts']:,} of the {texts}."
        for name, counts in summary.get("coverage", {}).items()
        if name not in disguising
    )


def unread_in_words(figures: Figures) -> str | None:
    if not (unread := figures.get("unread")):
        return None
    return (
        f"The model cuts long texts, and never read {counted(unread['words'], 'word')} in "
        f"{counted(unread['texts'], 'text')}. Its answers say nothing about those words."
    )


def not_attacked(errors: int) -> str:
    return f"{errors:,} texts could not be attacked, and do not count as robust."


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def caveats(summary: Summary, verdict: str | None = None) -> list[str]:
    """What a reader must know about a run's verdicts, or one, under a stock recipe's threat."""
    threat = summary["threat_model"]
    verdicts = {verdict: 1} if verdict else summary["verdicts"]
    rules = {each["table"]: each.get("rules", {}) for each in threat.get("attackers", [threat])}
    said = []
    filtered = [name for name in rules if rules[name].get("filtered")]
    if filtered and verdicts.get("falsified") and not summary["settings"].get("recipe"):
        said.append(
            f"A counterexample under {_either(filtered)} may be one that the recipe's other "
            "constraints, such as a language model, would filter out."
        )
    # TextFooler brings a list of its own.
    sparing = [name for name in rules if rules[name].get("stop_words") and name != "textfooler"]
    if sparing and verdicts.get("certified"):
        said.append(
            f"A certificate against {_either(sparing)} holds only where the attack's stop "
            "list, which is NLTK's for a stock recipe, contains the one stored with the results."
        )
    changing_both = [name for name in rules if name in _CHANGE_BOTH]
    if changing_both and threat.get("change", BOTH) != BOTH and verdicts.get("certified"):
        said.append(
            f"These certificates are about the {threat['change']} text of each pair. Run by "
            f"TextAttack, {_either(changing_both)} changes both: to cover that, give --change both."
        )
    return said
