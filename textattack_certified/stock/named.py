"""From what a user gives as `--threat` to a threat model."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..support.console import note
from ..support.errors import InputError, excerpt, nearest
from ..synonyms.sources import TABLE_NAMES, counter_fitted_table, load_table, reads_text
from ..synonyms.transformations import WordSource
from ..tabular.decoding import read_lines
from ..threats import wordnet
from ..threats.joint import joined
from ..threats.model import ThreatModel
from ..threats.rules import Rules
from ..threats.stored import read_threat
from ..threats.table import TABLE
from ..threats.typos import Edit, any_edit
from . import stop_words
from .attack_recipes import STOCK_RECIPES, STOP_WORDS
from .derived import by_rules, is_attack, threat_in_file, threat_of_attack
from .disguises import DISGUISES, is_disguise, named_disguise, word_changes_of

_TEXTFOOLER_STOP_WORDS = Path(__file__).parents[1] / "assets" / "textfooler-stop-words.txt"


def load_threat(
    source: Any,
    words: WordSource | None = None,
    max_swaps: int | None = None,
    own: ThreatModel | None = None,
    **table_options: Any,
) -> ThreatModel:
    """A threat model that holds every string of its source, or an `InputError` that says why not.

    Args:
        source: A name in `NAMED`, anything that `load_table` takes, a TextAttack `Attack`, a Python
            file that defines one, or a folder of a model or of results. Several attackers come in a
            list, or joined by commas.
        words: Gives the spellings to ask a transformation about, if it cannot list its own.
        max_swaps: A cap for each attacker.
        own: The threat of a model of ours, whose look-alikes and whose words the new one keeps.
        table_options: For `load_table`, to read the tables that are files or mappings.

    >>> load_threat("inner-typos").violation("a good film", "a godo film")
    "'good' -> 'godo' is not a change of inner-typos"
    """
    parts = list(_parts(source))
    if not parts:
        raise InputError(f"--threat names nothing. Give one of {', '.join(NAMED)}, or a table.")
    layout_given = table_options.get("table_format") or table_options.get("skip_phrases")
    if layout_given and not any(_has_layout(word_changes_of(part)) for part in parts):
        raise InputError("--table-format and --skip-phrases are for a file. Leave them out.")

    def load(part: Any) -> ThreatModel:
        return named_disguise(part, own, load) or _one_threat(part, words, table_options)

    threat = joined(list(map(load, parts))).capped(max_swaps)
    return threat.split_with(own.marks) if own else threat


def has_text_file(source: Any) -> bool:
    """Whether any attacker of `source` is a table in a text file, to which an encoding applies."""
    parts = map(word_changes_of, _parts(source))
    return any(not _is_name(part) and reads_text(part) for part in parts)


def _parts(source: Any) -> Iterator[Any]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from _parts(each)
    elif isinstance(source, str) and not os.path.exists(source):
        yield from filter(None, map(str.strip, source.split(",")))
    else:
        yield source


def _is_name(source: Any) -> bool:
    return isinstance(source, str) and (source in (*NAMED, *TABLE_NAMES) or is_disguise(source))


def _has_layout(source: Any) -> bool:
    """Whether it is a table that is read from a file or a dictionary."""
    if isinstance(source, str | os.PathLike) and not _is_name(source):
        return not os.path.isdir(source) and Path(source).suffix != ".py"
    return isinstance(source, Mapping)


def _one_threat(source: Any, words: WordSource | None, options: dict[str, Any]) -> ThreatModel:
    if is_attack(source):
        return threat_of_attack(source, words)
    if isinstance(held := getattr(source, "threat_model", source), ThreatModel):
        return held
    if _is_name(source):
        return NAMED[source]() if source in NAMED else ThreatModel.of(load_table(source))
    options = options if _has_layout(source) else {}
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        # Users call their folders of results after attacks, so only a file outranks a recipe.
        if source in STOCK_RECIPES and not os.path.isfile(path):
            raise _not_a_threat(str(source))
        if not os.path.exists(path):
            names = [*NAMED, *DISGUISES, *TABLE_NAMES]
            raise InputError(
                f"There is no threat or file {excerpt(source, 200)}. "
                f"{nearest(str(source).lower(), names)} The names are {', '.join(names)}."
            )
        if not options.get("table_format"):
            if path.suffix == ".py" and path.is_file():
                return threat_in_file(path, words)
            if stored := _threat_stored_at(path):
                return stored
    return ThreatModel.of(load_table(source, words, **options))


def _not_a_threat(name: str) -> InputError:
    recipe = STOCK_RECIPES[name]
    covered = ", ".join(each for each in NAMED if each in STOCK_RECIPES)
    instead = "" if recipe.not_run else f" To run it as an attack, use: attack --recipe {name}"
    return InputError(
        f"No certificate can cover {name}: {recipe.not_covered}. "
        f"The recipes that are threats are {covered}.{instead}"
    )


def with_installed_stop_words(threat: ThreatModel) -> ThreatModel:
    """The same, but a stock recipe spares only the stop words that it would spare here.

    A stored threat has the list that it was made with. TextAttack uses whichever NLTK finds.
    """
    attackers = tuple(map(_with_installed_stop_words, threat.attackers))
    return threat if attackers == threat.attackers else joined(attackers)


def _with_installed_stop_words(attacker: ThreatModel) -> ThreatModel:
    rules = attacker.rules
    recipe = STOCK_RECIPES.get(attacker.table.name)
    if not rules or not recipe or STOP_WORDS not in recipe.needs:
        return attacker
    installed = stop_words.installed()
    if installed is None or rules.stop_words <= installed:
        return attacker
    note(
        f"NLTK's list here lacks {len(rules.stop_words - installed)} of the stop words that "
        f"{rules.name} was stored with, so they are open to attack too. For the full list, run: "
        "python -m nltk.downloader stopwords"
    )
    return replace(attacker, rules=replace(rules, stop_words=rules.stop_words & installed))


def _wordnet() -> ThreatModel:
    return by_rules(Rules("wordnet", wordnet=wordnet.installed_fingerprint()))


def _pwws() -> ThreatModel:
    spared = stop_words.english()
    return by_rules(Rules("pwws", wordnet=wordnet.installed_fingerprint(), stop_words=spared))


def _typos() -> ThreatModel:
    return by_rules(Rules("typos", any_edit()))


def _inner_typos() -> ThreatModel:
    """The first and the last character stay, as in RobEn (Jones et al. 2020)."""
    edits = (
        Edit("delete", skip_first=True, skip_last=True),
        Edit("substitute", skip_first=True, skip_last=True),
        Edit("insert", skip_first=True),
        Edit("transpose", skip_first=True, skip_last=True),
    )
    return by_rules(Rules("inner-typos", edits))


def _deepwordbug() -> ThreatModel:
    edits = (Edit("delete"), Edit("substitute"), Edit("insert"), Edit("transpose"))
    spared = stop_words.english()
    return by_rules(Rules("deepwordbug", edits, stop_words=spared, min_length=2, max_distance=30))


def _pruthi() -> ThreatModel:
    edits = (
        Edit("delete", skip_first=True, skip_last=True),
        Edit("keyboard", skip_first=True, skip_last=True),
        Edit("insert", skip_first=True, skip_last=True),
        Edit("transpose", skip_first=True, skip_last=True),
    )
    spared = stop_words.english()
    return by_rules(Rules("pruthi", edits, stop_words=spared, min_length=4, max_swaps=1))


def _alzantot(name: str) -> ThreatModel:
    """Both recipes declare a cap of 20% of the words, and exceed it: no crossover is checked."""
    rules = Rules(name, stop_words=stop_words.english(), filtered=True)
    return by_rules(rules, load_table("textattack"))


def _textfooler() -> ThreatModel:
    lines = [line for line in read_lines(_TEXTFOOLER_STOP_WORDS) if not line.startswith("#")]
    rules = Rules("textfooler", stop_words=frozenset(" ".join(lines).split()), filtered=True)
    return by_rules(rules, counter_fitted_table("textfooler", 50, min_cos_sim=0.5))


NAMED: dict[str, Callable[[], ThreatModel]] = {
    "pwws": _pwws,
    "deepwordbug": _deepwordbug,
    "pruthi": _pruthi,
    "alzantot": partial(_alzantot, "alzantot"),
    "faster-alzantot": partial(_alzantot, "faster-alzantot"),
    "textfooler": _textfooler,
    "wordnet": _wordnet,
    "typos": _typos,
    "inner-typos": _inner_typos,
}


def _threat_stored_at(path: Path) -> ThreatModel | None:
    """The threat model of a folder of results or of a model, cap included. None for any other path.

    The folder's `synonyms.json` stands for it, unless that file is a plain table.
    """
    folder = path.parent if path.name == TABLE else path
    for name in ("config.json", "summary.json"):
        try:
            described = json.loads((folder / name).read_bytes())["threat_model"]
        except (OSError, ValueError, KeyError, TypeError):
            continue
        if folder == path or described.keys() & {"rules", "attackers", "disguise"}:
            attackers = read_threat(folder, described).attackers
            return joined([replace(attacker, change=None) for attacker in attackers])
    return None
