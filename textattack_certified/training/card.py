"""A model folder's README.md, which the Hugging Face Hub shows as its model card."""

import re
from pathlib import Path
from typing import Any

from ..models.methods import method_of
from ..models.storage import read_config
from ..stock.wording import covered_changes
from ..support.console import note, printable
from ..support.files.writing import write_atomically
from ..support.stamps import may_replace, stamped
from ..threats.model import ThreatModel
from ..threats.stored import read_threat
from .privacy import with_short_paths
from .recipe import Recipe

CARD = "README.md"
_MOST_LISTED = 20
_FRONT_MATTER = """\
---
library_name: textattack-certified
pipeline_tag: text-classification
inference: false
tags:
- textattack
- certified-robustness
---
"""
_REVEALED = """\
## What this folder reveals

It stores no whole text of the data. It does give away the following, and so does an export of it.

- {words}
- The threat's whole table, the classes, and the names of the files that training read.
- What the weights have learnt, which can show whether a text was trained on."""
_USE = """\
## Use it and check it

`MODEL` is this folder, or its id on the Hub. `FILE` holds labelled texts of your own.

```bash
textattack-certified predict MODEL --text "A text to classify"
textattack-certified certify MODEL --data FILE --out results
textattack-certified check results
```

`certify` gives each text a verdict, and `check` derives the verdicts again from their evidence."""
_CROSS_VALIDATED = """\
## Figures

| On the training rows, each scored by a filter that had not seen it | |
| --- | ---: |
| Certified recall | {certified_recall:.1%} |
| False alarms | {false_alarms:.1%} |

These set the threshold, and are no certificate. `certify` gives those, on texts of your choice."""
_EXPORT = "`textattack-certified export MODEL --out DIR` writes it for serving."


def write_card(folder: Path, recipe: Recipe) -> None:
    """Describe the model in `folder`, unless a README of the user's is there."""
    if may_replace(folder / CARD):
        config = read_config(folder)
        card = _card(config, recipe, read_threat(folder, config["threat_model"]))
        write_atomically(folder / CARD, stamped(card, "<!-- {} -->"))
    else:
        note(f"{folder / CARD} is yours, so it was left as it is, and no model card was written.")


def _card(config: dict[str, Any], recipe: Recipe, threat: ThreatModel) -> str:
    training = config["training"]
    sections = [
        _FRONT_MATTER + "\n" + recipe.introduction,
        _threat(threat, config["threat_model"]["fingerprint"]),
        _data(config),
        _REVEALED.format(words=recipe.reveals() or _words(config, recipe)),
        _figures(training, recipe.estimated_by),
        _USE + (f"\n{_EXPORT}" if method_of(config["kind"]).exporter else ""),
        f"Results about this model name its fingerprint, `{config['fingerprint']}`.\n"
        "`config.json` has its whole recipe and the checksum of each file.",
    ]
    return "\n\n".join(sections) + "\n"


def _threat(threat: ThreatModel, fingerprint: str) -> str:
    attackers = threat.attackers
    lines = ["## Threat", ""]
    for attacker, changes in zip(attackers, covered_changes(threat), strict=True):
        lines.append(f"- {_code(attacker.name)}: {changes}")
    lines.append("")
    if len(attackers) > 1:
        lines.append("A text is certified only if it survives each of them.")
    lines.append(
        f"`synonyms.json` defines the threat, whose fingerprint is `{fingerprint}`.\n"
        "A certificate is for one text, and says nothing about any other kind of change."
    )
    return "\n".join(lines)


def _data(config: dict[str, Any]) -> str:
    recipe = config["training"]["recipe"]
    data = config["training"]["data"]
    names = ", ".join(_code(Path(name).name or name) for name in data["names"])
    balanced = ", with the classes balanced" if recipe.get("balance_classes") else ""
    lines = [
        "## Data",
        "",
        f"Trained by `{recipe['method']}` with seed {recipe['seed']} on {data['rows']:,} rows of "
        f"{names}{balanced}.",
        "",
    ]
    classes = list(zip(config["labels"], data.get("class_rows", ()), strict=False))
    lines += [f"- {_code(label)}: {rows:,} rows" for label, rows in classes[:_MOST_LISTED]]
    if len(classes) > _MOST_LISTED:
        lines.append(f"- and {len(classes) - _MOST_LISTED:,} more classes")
    if teacher := data.get("teacher"):
        kind, _, source = teacher["name"].partition(":")
        name = _code(f"{kind}:{Path(source).name}")
        lines += ["", f"It also learnt from {teacher['texts']:,} texts, model-labelled by {name}."]
    return "\n".join(lines)


def _words(config: dict[str, Any], recipe: Recipe) -> str:
    pretrained = with_short_paths(recipe.pretrained)
    least = config["training"]["data"].get("least_rows_of_a_word")
    known_to = "the threat" + ("" if pretrained == "random" else f" or {_code(pretrained)}")
    words = "Words of the data, however rare."
    if least:
        words = (
            f"Words that {least} or more rows have, whatever they are. Rows with the same words "
            "count as one, unless they are over a tenth of the distinct rows.\n"
            f"- Rarer words of the data that {known_to} knows, which may be names. If those "
            "vectors or that table are private, then so is this folder."
        )
    return words


def _figures(training: dict[str, Any], how: str) -> str:
    if validated := next((each for each in training["history"] if "false_alarms" in each), None):
        return _CROSS_VALIDATED.format_map(validated)
    last = training["history"][-1] if training["history"] else {}
    if "clean_accuracy" not in last:
        return "## Figures\n\nNo rows were held out of training, so there are none yet."
    baseline = training.get("baseline") or {}
    figures = {
        "Clean accuracy": last["clean_accuracy"],
        f"Certified accuracy, as estimated by {how}": last["certified_accuracy"],
        "Clean accuracy of a TF-IDF logistic regression": baseline.get("clean_accuracy"),
        "Accuracy of always answering the commonest class": baseline.get("majority_accuracy"),
    }
    held_out = training["data"]["held_out"]
    lines = ["## Figures", "", f"| On {held_out:,} rows held out of training | |", "| --- | ---: |"]
    lines += [f"| {name} | {value:.1%} |" for name, value in figures.items() if value is not None]
    lines += ["", "The estimate is no certificate. `certify` gives those, on texts of your choice."]
    return "\n".join(lines)


def _code(value: object) -> str:
    """A user's text as a code span, in which neither Markdown nor HTML has any effect."""
    text = printable(str(value))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
