"""The judge of results whose model had a normaliser, a threshold or one label of several."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from ..checking.judges import Checker, ModelSource, NotThisModel, checker_of_model, compare
from ..checking.replay import ReplayJudge
from ..models.loading import load_model
from ..results.types import Summary
from ..runs.options import Options
from ..support.errors import InputError
from ..support.files import fingerprint
from ..threats.evasion.model import HiddenCharacters
from ..threats.model import ThreatModel
from .adapted import PROOF
from .question import adapted_as_in


class NormalisedJudge(ReplayJudge):
    """For `hidden-characters`, if the model is behind that very threat's normaliser."""

    covers_disguise = True

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        return evidence.get("proof") == PROOF and self.predicts(text, own)


def checker(summary: Summary, threat: ThreatModel, source: ModelSource) -> Checker:
    described = summary["model"]
    steps = described["adapted"]
    if steps["threshold"] != summary["settings"].get("threshold"):
        raise NotThisModel("the results name two thresholds")
    if summary["settings"].get("own_proofs") and not steps["normaliser"]:
        of_base = cast(Summary, summary | {"model": {**described, **described["base"]}})
        return checker_of_model(of_base, threat, source)

    hidden = [each for each in threat.attackers if isinstance(each, HiddenCharacters)]
    normalisers = (each.characters.normaliser for each in hidden)
    stored = next((n for n in normalisers if fingerprint(n.content) == steps["normaliser"]), None)
    try:
        base = load_model(source) if isinstance(source, Path) else source
        model = base and adapted_as_in(described, base, stored)
    except InputError as error:
        raise NotThisModel(str(error)) from None
    if model:
        compare(summary, model.describe(), summary["threat_model"]["words"])
    replay = ReplayJudge(summary, model, Options())
    normalised = NormalisedJudge(summary, model, Options())

    def judge_under(attacker: ThreatModel) -> ReplayJudge:
        if isinstance(attacker, HiddenCharacters) and attacker.characters.normaliser is stored:
            return normalised
        return replay

    return Checker(judge_under, replay.trusted())
