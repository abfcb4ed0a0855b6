"""What the user asks of a job."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from ..support.errors import InputError


@dataclass(frozen=True)
class Options:
    """The keywords of `certify` that say how to reach a verdict. None leaves one to the job."""

    seed: int = 0
    bound: str | None = None
    fewest: bool = False
    budget: int | None = None
    device: str | None = None
    confidence: float | None = None
    votes: int | None = None
    max_votes: int | None = None

    def refuse_all_but(self, accepted: Collection[str], kind: str) -> None:
        """An option that a job on this `kind` of model would not use is refused, not ignored."""
        for name, value in asdict(self).items():
            if name not in ("seed", *accepted) and value is not None and value is not False:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} does not apply here, with a {kind} model. Leave it out.")

    def of_votes(self) -> "Options":
        """Only those that a prediction depends on."""
        return replace(self, bound=None, fewest=False, budget=None, device=None)

    def budget_or(self, default: int) -> int:
        budget = default if self.budget is None else self.budget
        if not isinstance(budget, int) or budget < 1:
            raise InputError(f"--budget needs a whole number, 1 or more, and not {budget}.")
        return budget
