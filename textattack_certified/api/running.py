"""What `predict`, `certify` and `attack` share: their rows, and running a job into a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..blackbox.pairs import refuse_joined_pair
from ..data.dataset import Dataset
from ..data.selection import Selection
from ..models.base import Classifier
from ..reporting.collected import FreshResults, Results
from ..runs.job import Job
from ..runs.loop import run
from ..support.console import showing_progress
from ..support.parallel.processes import doing_shard, processes
from ..support.user_code import running_files_once
from .sources import PathLike


@contextmanager
def one_command(progress: bool, shard: str | None = None) -> Iterator[None]:
    with running_files_once(), showing_progress(progress), doing_shard(shard):
        yield


def rows_for(
    model: Classifier, dataset: Dataset, sample: int | None, seed: int, shard: str | None
) -> Selection:
    """The rows to work on, unless the model would read them in another way."""
    if not dataset.is_pair:
        refuse_joined_pair(model.given, dataset.text_columns)
    dataset.longest_text = model.longest_text
    return Selection(dataset, model.labels, sample, seed, shard)


def run_job(job: Job, rows: Selection, out: PathLike | None, gated: bool = False) -> Results:
    """Without `out`, the records live in a temporary folder for as long as the results do."""
    group = processes()
    temporary = None
    if out is None:
        if group.rank == 0:  # Processes on several machines share the working folder, not /tmp.
            temporary = TemporaryDirectory(prefix=".results-", dir="." if group.count > 1 else None)
        out = group.on_first(lambda: temporary.name if temporary else "")
    run(job, rows, Path(out))
    results = FreshResults(Path(out), temporary)
    group.wait()
    job.model.given.review_scores(gated)
    return results
