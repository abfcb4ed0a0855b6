"""The keys of UniT's recipes."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ..smoothing.limits import refuse_typos
from ..threats.model import ThreatModel
from ..training.recipe import (
    Count,
    Fraction,
    KeyUse,
    NonNegative,
    Positive,
    Recipe,
    Whole,
)

_INTRODUCTION = """\
# A smoothed transformer with certified answers

Its answer is the vote of many noisy copies of a text. For each text, `certify` tests, at a stated
confidence, that no combination of the changes below alters that vote."""


class SmoothingRecipe(Recipe):
    """The keys that both types of UniT share: the encoder and the DR loss."""

    later_keys = Recipe.later_keys | {"steps_per_epoch": 0}
    introduction = _INTRODUCTION
    estimated_by = "a few votes"

    learning_rate: Positive | Literal["auto"] = "auto"
    encoder: str = "bert-base-uncased"
    pooling: Literal["mean", "first"] = "mean"
    max_length: Annotated[int, Field(ge=4, le=8192, strict=True)] = 256
    precision: Literal["auto", "float32"] = "auto"
    held_out_votes: Count = 300
    steps_per_epoch: Count | None = None
    warmup: Fraction = 0.05
    loss: Literal["dr", "cross-entropy"] = "dr"
    nu: NonNegative = 0.1
    alpha: NonNegative = 0.7
    beta: NonNegative = 1.0
    beta_ramp: Fraction = 0.0
    xi: NonNegative = 0.6

    @property
    def pretrained(self) -> str:
        return self.encoder

    def check_threat(self, threat: ThreatModel) -> None:
        refuse_typos(threat, self.method)

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        yield from super().key_uses(threat)
        yield self.held_out, "held_out_votes", "held_out is above 0"
        yield self.loss == "dr", "nu alpha beta beta_ramp xi", 'the loss is "dr"'


class SubstitutionRecipe(SmoothingRecipe):
    """UniT Type I: random substitution of words."""

    method: Literal["unit-substitution"]
    set_size: Annotated[int, Field(ge=1, le=1000, strict=True)] = 100


class GaussianRecipe(SmoothingRecipe):
    """UniT Type II: Gaussian noise on word vectors."""

    later_keys = SmoothingRecipe.later_keys | {"tether": 0, "probe_epochs": 0}

    method: Literal["unit-gaussian"]
    sigma: Positive = 0.15
    ramp: Fraction = 0.3
    mu: NonNegative = 1.0
    gamma: NonNegative = 1.0
    tether: NonNegative = 0.0
    probe_epochs: Whole = 0
    eibc_steps: Whole = 2000
    eibc_words: Count = 512
    eibc_rate: Positive = 0.01
    eibc_alpha: NonNegative = 1.5
    eibc_stiffness: NonNegative = 2.0

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        yield from super().key_uses(threat)
        yield self.gamma, "mu", "gamma is above 0"
        keys = "eibc_words eibc_rate eibc_alpha eibc_stiffness"
        yield self.eibc_steps, keys, "eibc_steps is above 0"
