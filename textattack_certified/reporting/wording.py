"""How the terminal, the page and a notebook put a run into words.

A text without a label has no accuracy. What can be proved of it is that its prediction is stable.
"""

from typing import Any

# A summary's key, and its name for texts with labels and for texts without.
_SHARES = (
    ("certified_accuracy", "certified", "certified stable"),
    ("attack_accuracy", "under attack", "stable under attack"),
)


def counted(number: int, noun: str) -> str:
    """Such as "1 text" or "2,000 texts"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(summary: dict[str, Any]) -> str:
    """A run's figures in one line."""
    examples = summary["examples"]
    labelled = summary["labelled"]
    parts = [counted(examples, "text")]
    if not labelled:
        parts.append("no labels")
    elif labelled == examples:
        parts.append(_accuracy(summary))
    else:
        parts.append(f"{_accuracy(summary)} on the {labelled:,} with a label")
    for key, with_labels, without_labels in _SHARES:
        if key not in summary:
            continue
        share = f"{summary[key]:.2%}"
        if not labelled:
            parts.append(f"{without_labels} {share}")
        elif labelled == examples:
            parts.append(f"{with_labels} {share}")
        else:
            parts.append(f"{with_labels} {share} of all (stable, where there is no label)")
    return ", ".join(parts)


def is_smoothed(summary: dict[str, Any]) -> bool:
    """Whether a run's figures are about a vote over noisy copies of each text."""
    return "confidence" in summary["settings"]


def _accuracy(summary: dict[str, Any]) -> str:
    share = summary["clean_accuracy"]
    if not is_smoothed(summary):
        return f"clean accuracy {share:.2%}"
    unsmoothed = summary.get("unsmoothed_accuracy")
    beside = "" if unsmoothed is None else f" (unsmoothed model {unsmoothed:.2%})"
    return f"smoothed accuracy {share:.2%}{beside}"


def phrases_left_out(threat: dict[str, Any]) -> str | None:
    """What the user chose to leave out of the table, which no certificate then covers."""
    count = threat.get("phrases_left_out")
    return f"{counted(count, 'phrase')} left out" if count else None


def threat_in_words(summary: dict[str, Any]) -> str:
    threat = summary["threat_model"]
    if "attackers" in threat:
        parts = ["each of " + "; ".join(map(_attacker_in_brief, threat["attackers"]))]
    else:
        parts = [_attacker_in_brief(threat)]
    if confidence := summary["settings"].get("confidence"):
        parts.append(f"{confidence * 100:g}% confidence for each text")
    return ", ".join(parts)


def _attacker_in_brief(attacker: dict[str, Any]) -> str:
    name = attacker["table"]
    parts = [name if "rules" in attacker else f"table {name}", phrases_left_out(attacker)]
    if attacker["max_swaps"] is not None:
        parts.append(f"at most {counted(attacker['max_swaps'], 'swap')}")
    return ", ".join(filter(None, parts))


def coverage_in_words(summary: dict[str, Any]) -> str:
    """How many of a run's texts each attacker can change. Earlier releases did not count them."""
    texts = counted(summary["examples"], "text")
    return " ".join(
        f"{name} can change {counts['changeable_texts']:,} of the {texts}."
        for name, counts in summary.get("coverage", {}).items()
    )


def unread_in_words(figures: dict[str, Any]) -> str | None:
    if not (unread := figures.get("unread")):
        return None
    return (
        f"The model cuts long texts, and never read {counted(unread['words'], 'word')} in "
        f"{counted(unread['texts'], 'text')}. Its answers say nothing about those words."
    )


def successes_outside(count: int, successes: int) -> str:
    """The start of a sentence, up to the name of the threat."""
    if successes == 1:
        return "its one success lies outside"
    return f"{count:,} of its {successes:,} successes {'lies' if count == 1 else 'lie'} outside"


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def caveats(summary: dict[str, Any]) -> list[str]:
    """What a reader must know about the verdicts of a run under a recipe's threat."""
    threat = summary["threat_model"]
    verdicts = summary["verdicts"]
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
    return said
