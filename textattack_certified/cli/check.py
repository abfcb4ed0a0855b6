"""check."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def check(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="A folder of results, or all their shards.")
    ],
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="The model, if it has moved.")
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Check a random sample of N records.")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="Seeds the sample.")] = 0,
    progress: Annotated[bool, Option(help="Show progress.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print only the outcome, as JSON.")] = False,
) -> None:
    """Derive each verdict again, with a small core that trusts nothing of the search."""
    from ..api.check import examine
    from .printing import json_of, line

    outcome = examine(results, model, sample, seed, progress)
    if as_json:
        json_of(outcome.to_dict())
    else:
        confirmed = outcome.confirmed.total()
        line((f"Confirmed {confirmed:,} of {outcome.examples:,} records.", "bold"))
        for claim, count in outcome.confirmed.most_common():
            line(f"  {count:>9,}  {claim}")
        if outcome.unchecked:
            line("Not checked:")
        for reason, count in outcome.unchecked.most_common():
            line(f"  {count:>9,}  {reason}")
        if outcome.trusted:
            line(f"Trusted: the threat model; {'; '.join(outcome.trusted)}.")
    outcome.raise_on_failure()
