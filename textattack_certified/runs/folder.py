"""Which files of an output folder are a run's own, and whether the run may resume from them."""

import random
from collections.abc import Collection
from pathlib import Path

from ..data.item import Item
from ..results import RECORDS, RUN, SUMMARY, Record, read_records
from ..results.summary import identity, read_description
from ..results.types import RunDescription
from ..support.console import note, progress
from ..support.errors import InputError
from ..support.files import OWN_MARK, differences
from ..support.files.writing import not_ours
from ..threats.table import TABLE
from .job import Job

# A change that alters one record in a hundred escapes this many with a probability under 5%.
_RECORDS_CONFIRMED = 300
_ROUNDING = 1e-3


def part_path(folder: Path, rank: int) -> Path:
    """Where one of several processes writes its records, until they are merged."""
    return folder / f"records.{OWN_MARK}.{rank}.part"


def part_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"records.{OWN_MARK}.*.part"))


def _own_paths(folder: Path) -> list[Path]:
    """The summary comes first: while it exists, the folder counts as finished."""
    return [folder / SUMMARY, folder / RECORDS, folder / TABLE, *part_paths(folder)]


def claim(folder: Path, description: RunDescription) -> float:
    """Take a folder for the described run, and return the seconds already spent on that run.

    Afterwards, any record in the folder is this very run's, decided under the present rules.
    A folder with another run's results, or with the user's files under our names, is refused and
    left as it is.
    """
    if not (folder / RUN).exists():
        for path in _own_paths(folder):
            if path.exists() or path.is_symlink():
                raise not_ours(path)
        return 0.0

    try:
        earlier = read_description(folder)
    except InputError as error:
        raise InputError(f"{error} Choose another --out to leave it as it is.") from None
    changed = differences(identity(earlier), identity(description))
    if not all(run["model"].get("identified", True) for run in (earlier, description)):
        raise InputError(
            f"{folder} holds results that may be for another model. A model that is given as a "
            "Python object cannot be identified, so its runs are never resumed. Choose another "
            "--out, or delete that folder."
        )
    if other := [key for key in changed if key != "rules_version"]:
        raise InputError(
            f"{folder} holds results for another {', '.join(other)}, which must not be mixed "
            "with these. Choose another --out, or delete that folder."
        )
    if not changed:
        return earlier["seconds"]

    note(
        f"The records in {folder} were decided under version {earlier['rules_version']} of the "
        f"rules, and this is version {description['rules_version']}. Deciding them again."
    )
    for path in _own_paths(folder):
        path.unlink(missing_ok=True)
    return 0.0


def confirm_answers(job: Job, folder: Path) -> None:
    """Refuse stored records that a file's model would no longer give.

    Its code may read anything, so its fingerprint cannot show every change. A run that was cut
    short has a random sample of its records decided again. A finished run has all of them, since
    nothing else would be asked before its figures are reported as current.
    """
    if not job.model.given.may_have_changed:
        return
    count = sum(1 for _ in read_records(folder / RECORDS))
    chosen: Collection[int] = range(count)
    if count > _RECORDS_CONFIRMED and not (folder / SUMMARY).exists():
        chosen = set(random.Random().sample(range(count), _RECORDS_CONFIRMED))
    labels = job.model.labels
    with progress("asking the model again", len(chosen)) as advance:
        for line, stored in enumerate(read_records(folder / RECORDS)):
            if line not in chosen:
                continue
            target = None if stored.label is None else labels.index(stored.label)
            (found,) = job.decide([Item(stored.index, stored.text, target)])
            if not _agree(stored, found):
                raise InputError(
                    f"{folder} holds results for another model: this one now answers differently "
                    f"on row {stored.index}. Choose another --out, or delete that folder."
                )
            advance(1)


def _agree(stored: Record, found: Record) -> bool:
    """Another machine may round a probability differently."""
    before, now = (
        (each.prediction, each.verdict, each.counterexample, each.details.get("safe_swaps"))
        for each in (stored, found)
    )
    moved = stored.details.get("probability", 0) - found.details.get("probability", 0)
    return before == now and abs(moved) < _ROUNDING
