"""The threat model of a user's own TextAttack `Attack`, from its parts."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..support.errors import InputError, brief, excerpt
from ..support.interop import import_textattack
from ..support.user_code import run_file
from ..synonyms.transformations import (
    WordSource,
    is_stock,
    shrinks_tables,
    table_defined,
    table_of,
)
from ..threats import wordnet
from ..threats.model import ThreatModel
from ..threats.rules import Rules
from ..threats.table import SynonymTable
from ..threats.typos import KEYBOARD, Edit
from ..threats.words import has_chinese

# Searches that reach each text by one constrained swap from an earlier one.
_STEPWISE = ("GreedyWordSwapWIR", "GreedySearch", "BeamSearch")
# Searches that also copy words between such texts.
_GENETIC = ("AlzantotGeneticAlgorithm", "ImprovedGeneticAlgorithm")
_SWARM = ("ParticleSwarmOptimization",)
# In the order of the named threats' edits: a transposition, which costs a distance of 2, is last.
_EDIT_OF_CLASS: dict[str, Any] = {
    "WordSwapRandomCharacterDeletion": "delete",
    "WordSwapRandomCharacterSubstitution": "substitute",
    "WordSwapQWERTY": "keyboard",
    "WordSwapRandomCharacterInsertion": "insert",
    "WordSwapNeighboringCharacterSwap": "transpose",
}
# Through these an `Attack` makes and filters its texts.
_ATTACK_METHODS = (
    "attack",
    "_attack",
    "get_transformations",
    "_get_transformations_uncached",
    "filter_transformations",
    "_filter_transformations_uncached",
)


def by_rules(rules: Rules, table: SynonymTable | None = None) -> ThreatModel:
    """One attacker, who may also write the synonyms of `table`."""
    table = replace(table, name=rules.name) if table else SynonymTable(rules.name, {})
    return ThreatModel(table, rules.max_swaps, table.needs_marks, rules)


def is_attack(source: Any) -> bool:
    """Whoever has an `Attack` has started TextAttack, so this need not."""
    textattack = sys.modules.get("textattack")
    return textattack is not None and isinstance(source, textattack.Attack)


def threat_in_file(path: Path, words: WordSource | None) -> ThreatModel:
    """Of a file's `attack`, as `--attack-from-file` takes it, or else of its `transformation`."""
    defined = run_file(path)
    if "attack" not in defined:
        return ThreatModel.of(table_defined(defined, path, words))
    attack = defined["attack"]
    if callable(attack):
        try:
            attack = attack(_absent_model())
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"`attack` in {path} could not be built without a model ({brief(error)}). "
                "Build it in Python, and pass it as threat=."
            ) from None
    if not is_attack(attack):
        raise InputError(f"`attack` in {path} must give a TextAttack `Attack`. Correct the file.")
    return threat_of_attack(attack, words, path.name)


def _absent_model() -> Any:
    """A wrapper to build an attack around, when only the attack's parts are of interest."""

    class Absent(import_textattack().models.wrappers.ModelWrapper):  # type: ignore[misc]
        model = None

        def __call__(self, texts: Any) -> Any:
            raise NotImplementedError("there is no model to ask")

    return Absent()


def threat_of_attack(attack: Any, words: WordSource | None, name: str = "") -> ThreatModel:
    """A threat model that holds every string that `attack` can return, on every covered text.

    A part that could take the attack outside any such model is refused by name. A constraint that
    only removes strings, and cannot be followed, is ignored and sets `filtered`.
    """
    own = getattr(attack, "threat_model", None)
    if isinstance(own, ThreatModel):  # One of our attacks, as it was built.
        return own
    _check_is_plain(attack)
    search = _search_name(attack.search_method)
    edits, uses_wordnet, others = _sorted_swaps(attack.transformation)
    rules = Rules(
        "",
        edits,
        wordnet.installed_fingerprint() if uses_wordnet else None,
        crossover=search not in _STEPWISE and bool(edits or uses_wordnet),
    )
    distances = [each for each in attack.constraints if shrinks_tables(each)]
    if distances and (edits or uses_wordnet):
        rules = replace(rules, filtered=True)
    limits = [each for each in attack.constraints if each not in distances]
    rules = _limited(rules, attack.pre_transformation_constraints, limits, attack.search_method)

    table = None
    if others:
        swap = import_textattack().transformations.CompositeTransformation(others)
        table = table_of(swap, distances, name or "The attack's word swap", words)
    # Two attacks may be given at once, and each attacker needs a name of its own.
    name = name or f"attack-{by_rules(rules, table).changes_fingerprint[:6]}"
    return by_rules(replace(rules, name=name), table)


def _check_is_plain(attack: Any) -> None:
    textattack = import_textattack()
    for method in _ATTACK_METHODS:
        stock_method = getattr(textattack.Attack, method)
        if getattr(type(attack), method) is not stock_method or method in vars(attack):
            raise InputError(
                f"{type(attack).__name__} replaces Attack.{method}, so its parts do not say what "
                "it can return. Give a plain Attack of the same parts."
            )
    for method in ("get_transformations", "filter_transformations"):
        if getattr(attack.search_method, method, None) != getattr(attack, method):
            raise InputError(
                "The attack's search method draws its texts from another attack. Build each "
                "attack with a search method of its own."
            )
    repeat = textattack.constraints.pre_transformation.RepeatModification
    if not any(is_stock(each, repeat) for each in attack.pre_transformation_constraints):
        raise InputError(
            "The attack has no RepeatModification, so it may swap a swap, which no certificate "
            "covers. Add that constraint."
        )


def _search_name(search: Any) -> str:
    stock = import_textattack().search_methods
    known = (*_STEPWISE, *_GENETIC, *_SWARM)
    for name in known:
        if is_stock(search, getattr(stock, name)):
            return name
    raise InputError(
        f"The search {type(search).__name__} may make texts that the transformation does not, so "
        f"no certificate covers it. Use one of TextAttack's own: {', '.join(known)}."
    )


def _sorted_swaps(transformation: Any) -> tuple[tuple[Edit, ...], bool, list[Any]]:
    """Its character edits, whether it has English WordNet, and the swaps that need a table."""
    stock = import_textattack().transformations
    swaps = list(_leaves(transformation))
    edits = []
    for class_name, kind in _EDIT_OF_CLASS.items():
        of_kind = [swap for swap in swaps if is_stock(swap, getattr(stock, class_name))]
        edits += [_edit(swap, kind) for swap in of_kind]
        swaps = [swap for swap in swaps if swap not in of_kind]
    others = [
        swap
        for swap in swaps
        if not (is_stock(swap, stock.WordSwapWordNet) and swap.language == "eng")
    ]
    return tuple(dict.fromkeys(edits)), len(others) < len(swaps), others


def _leaves(transformation: Any) -> Iterator[Any]:
    if is_stock(transformation, import_textattack().transformations.CompositeTransformation):
        for part in transformation.transformations:
            yield from _leaves(part)
    else:
        yield transformation


def _edit(swap: Any, kind: Any) -> Edit:
    """Every edit that a character swap could draw. None of them edits a single character."""
    skips = kind != "substitute"  # It takes no such options.
    edit = Edit(
        kind,
        skip_first=skips and bool(swap.skip_first_char),
        skip_last=skips and bool(swap.skip_last_char),
        min_length=2,
    )
    if kind == "keyboard":
        if {key: "".join(near) for key, near in swap._keyboard_adjacency.items()} != KEYBOARD:
            raise InputError(
                "WordSwapQWERTY has another keyboard than TextAttack's. Give its swaps as a "
                "WordSwap of your own that returns all of them."
            )
        # It leaves a word alone unless there are two characters to choose from.
        return replace(edit, min_length=2 + edit.skip_first + edit.skip_last)
    if kind in ("substitute", "insert"):
        for letter in swap.letters_to_insert:
            if len(letter) != 1 or not letter.isalnum() or has_chinese(letter):
                raise InputError(
                    f"{type(swap).__name__} writes {excerpt(letter)}, which can change how a text "
                    "splits into words. Keep letters_to_insert to letters and digits."
                )
        return replace(edit, letters="".join(swap.letters_to_insert))
    return edit


def _limited(rules: Rules, before: Sequence[Any], after: Sequence[Any], search: Any) -> Rules:
    """`rules` with what the constraints `before` and `after` a swap hold every text to."""
    stock = import_textattack().constraints
    pre = stock.pre_transformation
    stepwise = type(search).__name__ in _STEPWISE
    # A genetic search can be told to check its crossovers. A swarm lets some moves pass unchecked.
    checked = stepwise or (type(search).__name__ in _GENETIC and search.post_crossover_check)
    for limit in (*before, *after):
        if is_stock(limit, pre.RepeatModification):
            continue
        if is_stock(limit, pre.StopwordModification):
            rules = replace(rules, stop_words=rules.stop_words | frozenset(limit.stopwords))
        elif is_stock(limit, pre.MinWordLength):
            rules = replace(rules, min_length=max(rules.min_length, limit.min_length))
        elif is_stock(limit, pre.MaxNumWordsModified) and stepwise:
            rules = replace(rules, max_swaps=_lower(rules.max_swaps, limit.max_num_words))
        elif is_stock(limit, stock.overlap.MaxWordsPerturbed) and checked and _on_original(limit):
            # To TextAttack, a limit of 0 is no limit.
            cap = _lower(rules.max_swaps, limit.max_num_words or None)
            rules = replace(
                rules, max_swaps=cap, filtered=rules.filtered or bool(limit.max_percent)
            )
        elif (
            is_stock(limit, stock.overlap.LevenshteinEditDistance)
            and checked
            and _on_original(limit)
        ):
            rules = replace(rules, max_distance=_lower(rules.max_distance, limit.max_edit_distance))
        else:
            rules = replace(rules, filtered=True)
    return rules


def _on_original(constraint: Any) -> bool:
    return bool(constraint.compare_against_original)


def _lower(first: int | None, second: int | None) -> int | None:
    return min((each for each in (first, second) if each is not None), default=None)
