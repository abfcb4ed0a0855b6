"""Which `--threat` would cover the successes that lie outside a certificate's threat."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...results import Record
from ...stock.attack_recipes import BAD_CHARACTERS, STOCK_RECIPES
from ...stock.named import NAMED
from ...support.errors import InputError
from ...threats.evasion.model import HIDDEN_CHARACTERS
from ...threats.model import ThreatModel

# The threats that need no download, narrowest first. WordNet is slow to open, so it comes last.
_KINDS = (("pruthi", "inner-typos", "deepwordbug", "typos"), ("pwws", "wordnet"))


class CoveringThreat(NamedTuple):
    """`threat` is a value for `--threat` that covers `covered` successes, as do `others`."""

    threat: str
    covered: int
    others: tuple[str, ...] = ()


def find_cover(
    successes: Sequence[Record], stock_recipe: str | None = None
) -> CoveringThreat | None:
    """One threat that covers them all, or else a few that cover as many as any can.

    A stock recipe that is a threat covers whatever it does. None if no success can be covered.
    """
    if stock_recipe in NAMED:
        return CoveringThreat(stock_recipe, len(successes))
    if stock_recipe == BAD_CHARACTERS:
        return CoveringThreat(HIDDEN_CHARACTERS, len(successes))
    tried: dict[str, ThreatModel] = {}
    for names in _KINDS:
        threats = dict(_installed(names))
        whole = [
            name
            for name, threat in threats.items()
            if all(_covers(threat, record) for record in successes)
        ]
        if whole:
            return CoveringThreat(whole[0], len(successes), tuple(whole[1:]))
        tried |= threats

    covered = {
        name: {number for number, record in enumerate(successes) if _covers(threat, record)}
        for name, threat in tried.items()
    }
    chosen = []
    so_far: set[int] = set()
    while any(numbers - so_far for numbers in covered.values()):
        chosen.append(max(covered, key=lambda name: len(covered[name] - so_far)))
        so_far |= covered[chosen[-1]]
    return CoveringThreat(",".join(chosen), len(so_far)) if chosen else None


def _installed(names: Sequence[str]) -> Iterator[tuple[str, ThreatModel]]:
    for name in names:
        with suppress(InputError):  # It needs a part of NLTK's data that is missing.
            yield name, NAMED[name]()


def _covers(threat: ThreatModel, record: Record) -> bool:
    return threat.violation(record.text, record.counterexample or "") is None


def describe_outside(
    outside: int,
    successes: int,
    threat: str,
    cover: CoveringThreat | None,
    stock_recipe: str | None,
) -> str:
    """Says that `outside` of an attack's successes leave `threat`, and what would cover them."""
    share = f"{outside:,} of its {successes:,} successes {'lies' if outside == 1 else 'lie'}"
    start = f"{'its one success lies' if successes == 1 else share} outside {threat}."
    if cover is None:
        said = "No threat of typos or WordNet synonyms that is installed here would cover any."
    elif cover.covered < outside:
        said = f"--threat {cover.threat} would cover {cover.covered:,} of them."
    else:
        others = f" (so would {', '.join(cover.others)})" if cover.others else ""
        said = f"--threat {cover.threat} would cover {'it' if outside == 1 else 'them'}{others}."
    recipe = None if stock_recipe == BAD_CHARACTERS else STOCK_RECIPES.get(stock_recipe or "")
    if recipe and recipe.not_covered:
        said += f" No certificate covers all that {stock_recipe} can do: {recipe.not_covered}."
    return f"{start} {said}"
