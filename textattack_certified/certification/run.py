"""The loop that runs a job over a data set: streamed, resumable, and shared between processes."""

import json
import platform
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..data.selection import Item, Selection
from ..results import FORMAT_VERSION, Record, Tally
from ..support.console import progress
from ..support.processes import processes
from ..support.versions import versions
from .job import Job
from .journal import Journal

# However short a text is, it takes about as much memory as this many characters do.
_CHARACTERS_PER_ITEM = 600


def run(
    job: Job, selection: Selection, out: Path | None, kept: list[Record] | None = None
) -> dict[str, Any]:
    """Decide every item and return the summary. Without `out`, records go to `kept` or nowhere."""
    began, group, model = time.monotonic(), processes(), job.model
    description = {
        "format_version": FORMAT_VERSION,
        "command": job.command,
        "settings": job.settings,
        "model": {
            "name": model.name,
            "kind": model.kind,
            "fingerprint": model.fingerprint,
            "labels": model.labels.values,
            "history": model.history,
        },
        "threat_model": job.threat.describe(),
        "data": selection.description,
        "versions": versions() | {"python": platform.python_version()},
    }
    if out is None and group.count == 1:
        tally = Tally()
        for record in _decided(job, selection, selection, 0):
            tally.add(record)
            if kept is not None:
                kept.append(record)
        return tally.figures(job.command) | {"seconds": time.monotonic() - began} | description

    with ExitStack() as stack:
        # Processes hand over their records through a folder that they can all reach.
        folder = out or Path(
            group.on_first(lambda: stack.enter_context(TemporaryDirectory(prefix=".run-", dir=".")))
        )
        journal = Journal(folder, json.loads(json.dumps(description)), began)
        done = group.on_first(lambda: stack.enter_context(journal.opened(job.threat.table)))
        pending = (item for item in selection if not done[item.row])
        share = (item for n, item in enumerate(pending) if n % group.count == group.rank)
        if (finished := done.count(1)) < len(selection):
            journal.append(_decided(job, selection, share, finished))
        group.wait()
        summary = group.on_first(journal.close)
        if out is None and kept is not None:
            kept.extend(journal.records())
        group.wait()
    return summary


def _decided(job: Job, selection: Selection, items: Iterable[Item], done: int) -> Iterator[Record]:
    if processes().rank == 0:
        job.announce(selection)
    with progress(job.command, len(selection), done) as advance:
        for chunk in _chunks(items, job.chunk_characters):
            for record in job.decide(chunk):
                yield record
                advance(processes().count)


def _chunks(items: Iterable[Item], characters: int) -> Iterator[list[Item]]:
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += len(item.text) + _CHARACTERS_PER_ITEM
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
