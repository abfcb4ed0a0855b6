"""Running a job into the user's folder, or into a temporary one."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..certifiers.job import Job
from ..data.selection import Selection
from ..reporting.collected import Results, just_written
from ..runs.loop import run
from ..support.processes import processes
from .inputs import PathLike


def run_job(job: Job, rows: Selection, out: PathLike | None, gated: bool = False) -> Results:
    """Without `out`, the records live in a temporary folder for as long as the results do."""
    group = processes()
    temporary = None
    if out is None:
        if group.rank == 0:  # Processes on several machines share the working folder, not /tmp.
            temporary = TemporaryDirectory(prefix=".results-", dir="." if group.count > 1 else None)
        out = group.on_first(lambda: temporary.name if temporary else "")
    run(job, rows, Path(out))
    results = just_written(Path(out), temporary)
    group.wait()
    job.model.given.review_scores(gated)
    return results
