"""The judge of a model that can only be run: it replays predictions and counterexamples."""

from collections.abc import Mapping
from typing import Any

from ..models.base import Classifier
from ..results.types import Summary
from ..runs.jobs import predictor
from ..runs.options import Options


class ReplayJudge:
    """It confirms no certificate. Where `model` is None, whatever needs the model is trusted."""

    def __init__(self, summary: Summary, model: Classifier | None, options: Options) -> None:
        self._has_counterexamples = summary["command"] == "attack" or bool(
            summary["settings"].keys() & {"bound", "search"}
        )
        self._predictor = predictor(model, options) if model else None

    def trusted(self) -> list[str]:
        """What this judge cannot see for itself."""
        found = ["the model's own code"] if self._predictor else []
        found += self._trusted_predictions()
        if not self._predictor and self._has_counterexamples:
            found.append("that counterexamples change the prediction: they were not run")
        return found

    def _trusted_predictions(self) -> list[str]:
        return (
            [] if self._predictor else ["the recorded predictions, since the model is not at hand"]
        )

    def predicts(self, text: str, own: int | None) -> bool:
        return not self._predictor or self._predictor.classify(text) == own

    def is_broken_by(self, counterexample: str, own: int) -> bool:
        if not self._predictor:
            return True
        return self._predictor.classify(counterexample, "confirm") not in (own, None)

    def proves(self, text: str, own: int, evidence: Mapping[str, Any]) -> bool:
        return False
