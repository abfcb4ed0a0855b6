"""The keys of a filter's recipe."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from ..labels import Labels
from ..support.arrays import Array
from ..support.errors import InputError, excerpt
from ..threats.evasion.model import EVASION, Evasion
from ..threats.model import ThreatModel
from ..training.recipe import Count, KeyUse, Positive, Recipe, Size

_LEAST_ROWS_OF_A_CLASS = 10
_Length = Annotated[int, Field(ge=1, le=32, strict=True)]


class FilterRecipe(Recipe):
    """docs/recipes.md explains the keys."""

    introduction: ClassVar[str] = (
        "# A filter that disguise and padding cannot get past\n\n"
        "A certificate says that a caught text stays caught. It does not say that a new scam, a "
        "paraphrase or a translation is caught. False alarms grow with a text's length."
    )

    flag: str | int | bool | None = None
    false_alarms: Annotated[float, Field(ge=0, lt=1)] = 0.01
    threat: str | list[str] | None = EVASION
    held_out: Annotated[float, Field(ge=0, le=0)] = 0.0
    epochs: Count = 8
    folds: Annotated[int, Field(ge=2, le=_LEAST_ROWS_OF_A_CLASS, strict=True)] = 5
    width: Size = 300
    lengths: Annotated[list[_Length], Field(min_length=1)] = [3, 4, 5, 6, 8, 10]
    least_rows: Count = 2
    learning_rate: Positive = 0.03
    harmless_weight: Positive = 5.0

    def reveals(self) -> str:
        return (
            f"Pieces of the flagged training texts that {self.least_rows} or more of them have, "
            "digits and names included. Pieces overlap, so whole passages can be put together."
        )

    def with_classes(self, labels: Labels, classes: Array) -> tuple[Labels, Array]:
        """The flagged class, and all others as one."""
        if self.flag is None or self.flag not in labels:
            given = "" if self.flag is None else f", and {excerpt(self.flag)} is not among them"
            known = ", ".join(map(excerpt, labels.values[:30]))
            raise InputError(
                f"Name the class to catch with --flag. The data's labels are {known}{given}."
            )
        flag = labels.index(self.flag)
        if min((classes == flag).sum(), (classes != flag).sum()) < _LEAST_ROWS_OF_A_CLASS:
            raise InputError(
                f"A filter needs at least {_LEAST_ROWS_OF_A_CLASS} rows to flag, and as many "
                "harmless ones. Add more."
            )
        if len(labels) == 2:
            return labels, classes
        others = labels.values[:flag] + labels.values[flag + 1 :]
        return Labels.one_against(labels.values[flag], others), (classes == flag).astype(int)

    def check_threat(self, threat: ThreatModel) -> None:
        if not isinstance(threat, Evasion):
            raise InputError(
                f"A filter is trained for one attacker who disguises, and not for {threat.name}. "
                f"Give --threat {EVASION}, or add word changes as in {EVASION}+typos."
            )

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        keys = "max_held_out balance_classes batch_size embedding_rate weight_decay clip dropout"
        yield False, f"{keys} synonyms", "the model is not a filter"
