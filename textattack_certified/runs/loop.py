"""The loop that runs a job over a data set: streamed, resumable, and shared between processes."""

import json
import platform
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from ..certifiers.job import Job
from ..data.selection import Item, Selection
from ..results import FORMAT_VERSION, Record
from ..support.console import note, progress
from ..support.processes import processes
from ..support.versions import versions
from ..threat.model import RULES_VERSION
from .advice import class_warnings, never_asked_advice
from .journal import Journal

# However short a text is, it takes about as much memory as this many characters do.
_CHARACTERS_PER_ITEM = 600


def run(job: Job, selection: Selection, folder: Path) -> None:
    """Decide every item that the folder has no record of yet, and write the summary."""
    group = processes()
    journal = Journal(folder, _description(job, selection))
    with ExitStack() as stack:
        opened = journal.opened(job.threat)
        decided = group.on_first(lambda: stack.enter_context(opened))
        done = decided.count(1)
        if done < len(selection):
            pending = (item for item in selection if not decided[item.row])
            own_share = islice(pending, group.rank, None, group.count)
            journal.append(_decide(job, selection, own_share, done))
        group.wait()
        group.on_first(selection.check_unchanged)
        group.on_first(lambda: journal.close(len(selection)))
    if count := journal.contents.never_asked:
        note(never_asked_advice(count, job.threat.name))
    for warning in class_warnings(journal.contents.tally.figures(job.command)):
        note(warning)


def _description(job: Job, selection: Selection) -> dict[str, Any]:
    description = {
        "format_version": 1 if job.threat.is_table else FORMAT_VERSION,
        "rules_version": RULES_VERSION,
        "command": job.command,
        "settings": job.settings,
        "model": job.model.describe(),
        "threat_model": job.threat.describe(),
        "data": selection.description,
        "versions": versions() | {"python": platform.python_version()},
    }
    # As it will read back from the disk, so that the two can be compared.
    return json.loads(json.dumps(description))


def _decide(job: Job, selection: Selection, items: Iterable[Item], done: int) -> Iterator[Record]:
    group = processes()
    if group.rank == 0:
        job.announce(selection)
    with progress(job.command, len(selection), done) as advance:
        for record in job.decide_chunks(_chunks(items, job)):
            yield record
            advance(group.count)


def _chunks(items: Iterable[Item], job: Job) -> Iterator[list[Item]]:
    chunk = []
    size = 0
    characters = job.chunk_characters * job.first_chunk_share
    for item in items:
        chunk.append(item)
        size += len(item.text) + _CHARACTERS_PER_ITEM
        if size >= characters:
            yield chunk
            chunk = []
            size = 0
            characters = job.chunk_characters
    if chunk:
        yield chunk
