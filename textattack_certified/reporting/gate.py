"""Failing a build whose certified accuracy is too low, or rests on too little evidence."""

from dataclasses import asdict, dataclass
from numbers import Real

from ..results.types import Accuracies, Summary
from ..runs.advice import LEAST_SHARE_OF_TEXTS
from ..runs.coverage import coverage_of
from ..support.errors import InputError, excerpt
from .collected import Results, threat_of

_CLASSES_NAMED = 5
_LEAST_SHARE_LABELLED = 0.5


class GateError(RuntimeError):
    """Certified accuracy is below the `min_certified` or `min_class_certified` of `certify`.

    The run is whole and its results are written. The command line exits with status 1.

    Attributes:
        results: What `certify` would have returned.

    Example:
        >>> texts = [("A good film", "positive"), ("A good film", "negative")]
        >>> try:
        ...     tac.certify("runs/demo/model", texts, min_certified=0.8)
        ... except tac.GateError as error:
        ...     print(error, error.results.certified_accuracy)
        Certified accuracy is 50.00% (1 of 2), below the minimum of 80%. 0.5
    """

    results: Results


@dataclass(frozen=True)
class Gate:
    """The least certified accuracy overall and in each class. Only labelled texts count."""

    min_certified: float | None = None
    min_class_certified: float | None = None

    def __post_init__(self) -> None:
        for flag, least in self._given().items():
            if not isinstance(least, Real) or not 0 <= float(least) <= 1:
                raise InputError(
                    f"{flag} needs a fraction from 0 to 1, such as 0.8 for 80%, and not {least}."
                )

    def _given(self) -> dict[str, float]:
        flags = {"--" + name.replace("_", "-"): least for name, least in asdict(self).items()}
        return {flag: least for flag, least in flags.items() if least is not None}

    @property
    def is_set(self) -> bool:
        return bool(self._given())

    def passed(self, results: Results) -> Results:
        """The results, unless they fall short. Then `GateError` is raised, and holds them.

        Figures that would pass and are no evidence raise `InputError`.
        """
        if not (given := self._given()):
            return results
        if failures := self._failures(results.summary):
            error = GateError(" ".join(failures))
            error.results = results
            raise error
        if lack := self._lack_of_evidence(results):
            raise InputError(f"The gate ({' and '.join(given)}) {lack}")
        return results

    def _failures(self, summary: Summary) -> list[str]:
        labelled = summary["labelled"]
        if not labelled:
            return []
        failures = []
        classes = summary["classes"]
        certified = sum(round(c["certified_accuracy"] * c["examples"]) for c in classes.values())
        if self.min_certified is not None and certified / labelled < self.min_certified:
            shortfall = _shortfall(certified / labelled, labelled, self.min_certified)
            failures.append(f"Certified accuracy is {shortfall}.")
        if self.min_class_certified is not None:
            failures += _class_failures(classes, self.min_class_certified)
        return failures

    def _lack_of_evidence(self, results: Results) -> str | None:
        summary = results.summary
        labelled, examples = summary["labelled"], summary["examples"]
        if shard := summary["data"]["shard"]:
            return (
                f"judges a whole run, and this is only its shard {shard}. Leave out --shard, and "
                "save time with --sample or with several processes."
            )
        if labelled < _LEAST_SHARE_LABELLED * examples:
            return (
                f"needs labels for at least half of the texts, and {labelled:,} of {examples:,} "
                "have one. Add labels, name their column with --label-column, or leave out the "
                "texts that have none."
            )
        absent = [
            name for name in summary["model"]["labels"] if str(name) not in summary["classes"]
        ]
        if absent and self.min_class_certified is not None:
            listed = ", ".join(map(excerpt, absent[:_CLASSES_NAMED]))
            return (
                f"cannot judge {len(absent):,} of the model's classes, which no text has: "
                f"{listed}. Add texts of each class, or use --min-certified alone."
            )
        return _idle_attacker(results)


def _idle_attacker(results: Results) -> str | None:
    """A text that an attacker cannot change is certified against it, however frail the model."""
    labelled = results.summary["labelled"]
    coverage = results.summary["coverage"]
    if labelled < len(results):
        texts = (record.text for record in results if record.label is not None)
        coverage = coverage_of(threat_of(results), texts)
    for name, counts in coverage.items():
        if counts["changeable_texts"] < LEAST_SHARE_OF_TEXTS * labelled:
            return (
                f"needs a threat that can change at least {LEAST_SHARE_OF_TEXTS:.0%} of the "
                f"labelled texts, and {excerpt(name)} can change {counts['changeable_texts']:,} of "
                f"{labelled:,}. Use a table that has their words, and a cap on swaps above 0."
            )
    return None


def _class_failures(classes: dict[str, Accuracies], least: float) -> list[str]:
    shares = {label: figures["certified_accuracy"] for label, figures in classes.items()}
    worst = min(shares, key=lambda label: shares[label])
    below = sum(share < least for share in shares.values())
    if not below:
        return []
    shortfall = _shortfall(shares[worst], classes[worst]["examples"], least)
    others = f" It is the worst of {below:,} such classes." if below > 1 else ""
    return [f"Certified accuracy in the class {excerpt(worst)} is {shortfall}.{others}"]


def _shortfall(share: float, texts: int, least: float) -> str:
    certified = round(share * texts)
    return f"{share:.2%} ({certified:,} of {texts:,}), below the minimum of {100 * least:g}%"
