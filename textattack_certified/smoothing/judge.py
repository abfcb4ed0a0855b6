"""The judge of a smoothed model's verdicts."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..checking.judges import Checker, ModelSource
from ..checking.replay import ReplayJudge
from ..models.base import Classifier
from ..models.loading import load_model
from ..results.types import Summary
from ..runs.options import Options
from ..threats.model import ThreatModel
from .jobs import VOTING_KEYS
from .open_sets import describe_sets, sets_for
from .statistics import shows_above
from .substitution import Substitution, shift
from .votes import Voting


def checker(summary: Summary, threat: ThreatModel, source: ModelSource) -> Checker:
    model = load_model(source) if isinstance(source, Path) else source
    noise = None if model else _black_box_noise(summary["model"].get("noise"), threat)
    judge_under = partial(VoteJudge, summary, model=model, noise=noise)
    return Checker(judge_under, judge_under(threat).trusted())


class VoteJudge(ReplayJudge):
    """Derives a smoothed certificate's threshold and test again, and runs counterexamples.

    `threat` is one attacker. `noise` stands in for a model that was smoothed as it stood.
    """

    def __init__(
        self,
        summary: Summary,
        threat: ThreatModel,
        model: Classifier | None,
        noise: Substitution | None,
    ) -> None:
        settings = summary["settings"]
        voting = {key: settings[key] for key in VOTING_KEYS if key in settings}
        super().__init__(summary, model, Options(settings.get("seed", 0), **voting))
        self._has_thresholds = summary["command"] == "certify"
        self._threat = threat
        self._voting = Voting(**voting)
        self._requirement = getattr(model, "requirement", None)
        self._noise = noise

    def _trusted_predictions(self) -> list[str]:
        found = ["the recorded votes and predictions, which were not drawn again"]
        if self._has_thresholds and not (self._requirement or self._noise):
            found.append("the recorded thresholds, since the model's noise is not at hand")
        return found

    def predicts(self, text: str, own: int | None) -> bool:
        return True

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        voting = self._voting
        votes = evidence["votes"]
        draws = evidence["draws"]
        threshold = self._threshold(text, evidence["threshold"])
        if not (0 < votes <= draws and 0.5 <= threshold < 1):
            return False
        if voting.votes:
            return draws == voting.votes and voting.fixed_test(votes, draws, threshold).passed
        return draws <= voting.max_votes and bool(
            shows_above(votes, draws, threshold, voting.alpha)
        )

    def _threshold(self, text: str, recorded: float) -> float:
        if self._requirement:
            need = self._requirement(text, self._threat)
            return 1.0 if need.reason else need.threshold
        if self._noise:
            return 0.5 + shift(self._noise.overlaps(text, self._threat), self._threat.max_swaps)
        return recorded


def _black_box_noise(described: dict[str, Any] | None, threat: ThreatModel) -> Substitution | None:
    """The noise of a model that was smoothed as it stood, if it came from the results' threat."""
    if not described:
        return None
    sources = {key: value for key, value in described.items() if key.endswith("_fingerprint")}
    if sources != describe_sets(threat):
        return None
    sets = sets_for(threat, described["set_size"])
    return Substitution(sets, threat.words, described["max_words"])
