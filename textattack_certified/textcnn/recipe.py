"""The keys of a TextCNN's recipe."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ..threats.model import ThreatModel
from ..training.recipe import (
    Count,
    DropRate,
    Fraction,
    KeyUse,
    NonNegative,
    Positive,
    Recipe,
    Size,
    StudentRecipe,
)

SMALL_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
_EIBC_KEYS = "alpha strangers eibc_schedule eibc_rate eibc_decay eibc_stiffness"
_INTRODUCTION = """\
# A TextCNN with certified answers

For each text, `certify` tries to prove that no combination of the changes below alters this
model's answer."""


class TextCNNRecipe(StudentRecipe):
    """The keys of the TextCNN's four methods: the network, its training, and EIBC."""

    later_keys = Recipe.later_keys | {
        "drop_names": 0,
        "rare_dropout": 0,
        "corrected_words": 0,
        "ensemble": 1,
    }
    introduction = _INTRODUCTION

    method: Literal["normal", "ibp", "eibc-normal", "eibc-ibp"]
    learning_rate: Positive = 2e-3
    vectors: str = SMALL_ENCODER
    dimensions: Size = 64
    rescale_vectors: bool = True
    missing_vectors: Literal["learn", "unknown"] = "learn"
    vocabulary: Literal["data", "table"] = "data"
    drop_names: bool = False
    corrected_words: Annotated[int, Field(ge=0, le=30_000, strict=True)] | None = None
    punctuation: Annotated[str, Field(pattern=r"^[!?.,;:()\"]*$")] = "!?"
    projection: Size = 96
    widths: Annotated[list[Annotated[int, Field(ge=1, le=16)]], Field(min_length=1)] = [1, 2, 3]
    filters: Size = 96
    hidden: Size = 128
    ensemble: Annotated[int, Field(ge=1, le=8, strict=True)] = 1

    bound: Literal["window", "ibp"] = "window"
    ramp: Fraction = 0.4
    beta_start: Fraction = 1.0
    beta_end: Fraction = 1.0
    decay: Literal["decoupled", "l2"] = "decoupled"
    word_dropout: DropRate = 0.0
    rare_dropout: NonNegative = 0.0
    averaging: Fraction = 0.0
    least_piece: Fraction = 0.3
    gamma: Annotated[float, Field(gt=0, le=1, strict=True)] = 1.0

    alpha: NonNegative | Literal["auto"] = "auto"
    p: Literal[1, 2, "inf"] = 1
    strangers: Count = 8
    eibc_schedule: Literal["words", "texts", "joint"] = "words"
    eibc_steps: Count = 1200
    eibc_words: Count = 512
    eibc_epochs: Count = 20
    eibc_rate: Positive = 0.03
    eibc_decay: NonNegative = 0.0
    eibc_stiffness: NonNegative = 0.0

    @field_validator("p", mode="before")
    @classmethod
    def _spell_infinity(cls, value: Any) -> Any:
        return "inf" if value == float("inf") else value

    @property
    def pretrained(self) -> str:
        return self.vectors

    @property
    def takes_extra_loss(self) -> bool:
        return "eibc" in self.method or self.embedding_rate > 0

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        yield from super().key_uses(threat)
        is_random = self.vectors == "random"
        yield is_random, "dimensions", 'the vectors are "random"'
        yield not is_random, "rescale_vectors missing_vectors", 'the vectors are not "random"'
        has_typos = bool(threat.typo_rules)
        yield has_typos, "corrected_words", "the threat has typos"
        yield not has_typos or self.corrected_words == 0, "vocabulary", "no typos are corrected"
        yield threat.table.synonyms, "gamma", "the threat has a table"
        yield self.weight_decay, "decay", "weight_decay is above 0"
        yield "ibp" in self.method, "beta_start beta_end", "the method has IBP"
        yield self.ramp, "beta_start", "ramp is above 0"
        yield self.teacher is True, "least_piece", "teacher is true"
        schedule = self.eibc_schedule if "eibc" in self.method else None
        yield schedule, _EIBC_KEYS, "the method has EIBC"
        yield schedule == "words", "eibc_steps eibc_words", 'EIBC runs on the schedule "words"'
        yield schedule == "texts", "eibc_epochs", 'EIBC runs on the schedule "texts"'
