"""Failing a build whose certified accuracy is too low, or rests on too little evidence."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from numbers import Real

from ..results.findings import save_finding
from ..results.types import Accuracies, FilterFigures, Summary
from ..runs.advice import LEAST_SHARE_OF_TEXTS
from ..runs.coverage import coverage_of
from ..support.errors import InputError, excerpt
from .collected import Results, folders_of, records_of, threat_of

_CLASSES_NAMED = 5
_LEAST_SHARE_LABELLED = 0.5


class GateError(RuntimeError):
    """A figure misses a limit that `certify` was given, such as `min_certified` or `min_recall`.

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
    """The keywords of `certify` that set limits on its figures. Only labelled texts count."""

    min_certified: float | None = None
    min_class_certified: float | None = None
    min_recall: float | None = None
    max_false_alarms: float | None = None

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

    def check_fits(self, has_flag: bool) -> None:
        """Refuse, before the run, a limit on a figure that it will not have."""
        for name in self._given():
            if has_flag and name.endswith("certified"):
                raise InputError(
                    f"{name} counts all texts, and with a class to flag no harmless one is "
                    "certified. Use --min-recall and --max-false-alarms."
                )
            if not has_flag and not name.endswith("certified"):
                raise InputError(f"{name} needs a class to catch. Name it with --flag.")

    def passed(self, results: Results) -> Results:
        """The results, unless they fall short. Then `GateError` is raised, and holds them.

        Figures that would pass and are no evidence raise `InputError`.
        """
        if not (given := self._given()):
            return results
        failures = self._failures(results.summary)
        lack = None if failures else self._lack_of_evidence(results)
        outcome = "failed" if failures else "could not be judged" if lack else "passed"
        save_finding(folders_of(results)[0], "gate", outcome=outcome, limits=given)
        if failures:
            error = GateError(" ".join(failures))
            error.results = results
            raise error
        if lack:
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
        if one_sided := summary.get("filter"):
            failures += self._one_sided_failures(one_sided)
        return failures

    def _one_sided_failures(self, figures: FilterFigures) -> Iterator[str]:
        recall, least = figures["certified_recall"], self.min_recall
        if recall is not None and least is not None and recall < least:
            yield f"Certified recall is {_shortfall(recall, figures['texts_to_flag'], least)}."
        alarms, most = figures["false_alarms"], self.max_false_alarms
        if alarms is not None and most is not None and alarms > most:
            share = _share_of(alarms, figures["harmless_texts"])
            yield f"False alarms are {share}, above the maximum of {100 * most:g}%."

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
        if one_sided := summary.get("filter"):
            if self.min_recall is not None and not one_sided["texts_to_flag"]:
                return f"needs texts labelled {excerpt(one_sided['flag'])}. Add some."
            if self.max_false_alarms is not None and not one_sided["harmless_texts"]:
                return "needs texts that are labelled as harmless. Add some."
        return _idle_attacker(results)


def _idle_attacker(results: Results) -> str | None:
    """A text that an attacker cannot change is certified against it, however frail the model."""
    labelled = results.summary["labelled"]
    coverage = results.summary["coverage"]
    if one_sided := results.summary.get("filter"):
        labelled = one_sided["texts_to_flag"]
    if labelled < len(results):
        labels = [one_sided["flag"]] if one_sided else results.summary["model"]["labels"]
        texts = (record.text for record in records_of(results) if record.label in labels)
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
    return f"{_share_of(share, texts)}, below the minimum of {100 * least:g}%"


def _share_of(share: float, texts: int) -> str:
    return f"{share:.2%} ({round(share * texts):,} of {texts:,})"
