"""What a check found."""

from collections import Counter
from dataclasses import dataclass, field

from ..support.errors import SoundnessError

_FAILURES_SHOWN = 10


@dataclass
class Outcome:
    """What `check` found in the results of one run.

    Attributes:
        examples: How many records the results have.
        confirmed: How many of each verdict and proof were derived again.
        unchecked: How many could not be, by the reason.
        trusted: What the confirmations had to take on trust.
        failures: What does not hold: a record's `index` and the reason. The index is None where
            the fault is not one record's.
    """

    examples: int = 0
    confirmed: Counter[str] = field(default_factory=Counter)
    unchecked: Counter[str] = field(default_factory=Counter)
    trusted: list[str] = field(default_factory=list)
    failures: list[tuple[int | None, str]] = field(default_factory=list)

    def to_dict(self) -> dict[str, object]:
        """As `check --json` prints it."""
        return {
            "holds": not self.failures,
            "examples": self.examples,
            "confirmed": dict(self.confirmed),
            "unchecked": dict(self.unchecked),
            "trusted": self.trusted,
            "failures": [{"index": index, "reason": reason} for index, reason in self.failures],
        }

    def raise_on_failure(self) -> None:
        if not self.failures:
            return
        shown = [
            reason.rstrip(".") if index is None else f"record {index}: {reason.rstrip('.')}"
            for index, reason in self.failures[:_FAILURES_SHOWN]
        ]
        if (more := len(self.failures) - len(shown)) > 0:
            shown.append(f"and {more:,} more")
        raise SoundnessError(
            f"These results do not hold. {'; '.join(shown)}. If no file has changed since they "
            "were made, this is a bug in textattack-certified. Please report it."
        )
