"""TextAttack's unmodified recipes against certified texts. None may break.

The texts are drawn so that each kind of awkward word is among them, as far as the results have it.
"""

import argparse
import random
import re
import time
from collections.abc import Callable, Sequence
from pydoc import locate
from typing import Any
from unittest.mock import patch

import numpy as np

import textattack_certified as tac
from textattack_certified.results import Record
from textattack_certified.stock import stop_words
from textattack_certified.support.interop import import_textattack
from textattack_certified.threats.words import splitter

from .common import show

FEATURES: dict[str, Callable[[str], Any]] = {
    "capitals": lambda word: word != word.lower(),
    "apostrophes": lambda word: "'" in word,
    "hyphens": lambda word: "-" in word,
    "digits": re.compile(r"\d").search,
    "accents": lambda word: not word.isascii(),
}


def features_of(text: str, spared: frozenset[str]) -> set[str]:
    """Only a word that the recipes may change counts."""
    words = [word for word in splitter().split(text) if word not in spared]
    return {name for name, has in FEATURES.items() if any(map(has, words))}


def certified_against(recipe: str, results: tac.Results) -> list[Record]:
    threat = results.summary["threat_model"]
    if recipe not in [each["table"] for each in threat.get("attackers", [threat])]:
        return []
    if "attackers" not in threat:
        return [record for record in results if record.verdict == "certified"]
    return [each for each in results if each.details["threats"][recipe]["verdict"] == "certified"]


def drawn(records: Sequence[Record], count: int, seed: int) -> list[Record]:
    """A random sample in which each feature fills a tenth, where so many texts have it."""
    shuffled = random.Random(seed).sample(records, len(records))
    spared = stop_words.english()
    chosen: dict[int, Record] = {}
    for feature in FEATURES:
        having = (record for record in shuffled if feature in features_of(record.text, spared))
        chosen |= {each.index: each for _, each in zip(range(count // 10), having, strict=False)}
    for record in shuffled:
        if len(chosen) < count:
            chosen.setdefault(record.index, record)
    return list(chosen.values())


def attack_all(recipe: str, model: tac.Model, records: Sequence[Record]) -> dict[str, Any]:
    textattack = import_textattack()
    recipe_class: Any = locate(textattack.attack_args.ATTACK_RECIPE_NAMES[recipe])
    with patch("nltk.download"):  # WordNet's swap asks for other languages, which it does not use.
        attack = recipe_class.build(model.wrapper())
    broken = []
    queries = 0
    nothing_to_change = 0
    began = time.process_time()
    for record in records:
        if not attack.get_indices_to_order(textattack.shared.AttackedText(record.text))[0]:
            nothing_to_change += 1  # The stock search fails on such a text.
            continue
        random.seed(record.index)
        np.random.seed(record.index)
        result = attack.attack(record.text, model.labels.index(record.prediction))
        queries += result.num_queries
        if not isinstance(result, textattack.attack_results.FailedAttackResult):
            broken.append(record.index)
    spared = stop_words.english()
    features = [features_of(record.text, spared) for record in records]
    return {
        "texts": len(records),
        **{f"with_{name}": sum(name in each for each in features) for name in FEATURES},
        "nothing_to_change": nothing_to_change,
        "queries": queries,
        "cpu_seconds": time.process_time() - began,
        "broken": len(broken),
        "broken_rows": broken,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("results", help="the model's results of `certify --threat`")
    parser.add_argument("--recipes", default="pwws,deepwordbug,pruthi")
    parser.add_argument("--texts", type=int, default=300)
    parser.add_argument("--max-words", type=int, help="pruthi is slow on long texts")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    model = tac.load(arguments.model)
    results = tac.Results(arguments.results)
    broken = 0
    attacked = 0
    for recipe in arguments.recipes.split(","):
        records = certified_against(recipe, results)
        if limit := arguments.max_words:
            records = [record for record in records if len(splitter().split(record.text)) <= limit]
        if not records:
            print(f"No text is certified against {recipe} in these results.")
            continue
        figures = attack_all(recipe, model, drawn(records, arguments.texts, arguments.seed))
        show(recipe=recipe, **figures)
        broken += figures["broken"]
        attacked += figures["texts"]
    if broken or not attacked:
        raise SystemExit(f"{broken} of {attacked} certified texts were broken.")


if __name__ == "__main__":
    main()
