"""The loop that runs a job over a data set: streamed, resumable, and shared between processes."""

import json
import platform
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from ..data.selection import Item, Selection
from ..models.versions import versions
from ..results import RECORDS, SUMMARY, Record, read_records
from ..results.summary import FORMAT_VERSION
from ..results.types import RunDescription
from ..support.console import note, progress
from ..support.files import damaged, fingerprint
from ..support.parallel.processes import processes
from ..threats.model import RULES_VERSION
from .advice import class_warnings, coverage_warnings, never_asked_advice
from .coverage import Coverage, coverage_of
from .folder import confirm_answers
from .job import Job
from .journal import Journal
from .stored_names import short_name, stored_data, stored_model, without_folders

# However short a text is, it takes about as much memory as this many characters do.
_CHARACTERS_PER_ITEM = 600


def run(job: Job, selection: Selection, folder: Path) -> None:
    """Decide every item that the folder has no record of yet, and write the summary."""
    group = processes()
    description = _description(job, selection, folder)
    journal = Journal(folder, description)
    with ExitStack() as stack:
        opened = journal.opened(job.threat, lambda: _confirm(job, selection, folder))
        decided = group.on_first(lambda: stack.enter_context(opened))
        done = decided.count(1)
        coverage = group.on_first(lambda: _coverage(job, selection))
        if done < len(selection):
            pending = (item for item in selection if not decided[item.row])
            own_share = islice(pending, group.rank, None, group.count)
            journal.append(_decide(job, selection, own_share, done))
        group.wait()
        group.on_first(selection.check_unchanged)
        group.on_first(lambda: journal.close(len(selection), coverage))
    if count := journal.contents.never_asked:
        note(never_asked_advice(count, job.threat.name))
    for warning in class_warnings(journal.contents.counter.figures(description)):
        note(warning)


def _confirm(job: Job, selection: Selection, folder: Path) -> None:
    if not (folder / SUMMARY).exists():
        _confirm_rows(job, selection, folder)
    confirm_answers(job, folder)


def _confirm_rows(job: Job, selection: Selection, folder: Path) -> None:
    """An unfinished run has no checksum yet, so its records are held against the data."""
    names = job.model.labels.values
    rows = ((row, text, None if own is None else names[own]) for row, text, own in selection)
    for record in read_records(folder / RECORDS):
        if (record.index, record.text, record.label) not in rows:  # Both are in the order of rows.
            raise damaged(folder / RECORDS, f"record {record.index} is not a row of this run")


def _coverage(job: Job, selection: Selection) -> Coverage | None:
    """None where the threat model is not what changes the texts."""
    if job.command == "predict" or "recipe" in job.settings:
        return None
    coverage = coverage_of(job.threat, (item.text for item in selection))
    for warning in coverage_warnings(coverage, len(selection)):
        note(warning)
    return coverage


def _description(job: Job, selection: Selection, folder: Path) -> RunDescription:
    settings = dict(job.settings)
    if (encoder := settings.get("use")) and short_name(encoder) != encoder:
        settings["use"] = f"{short_name(encoder)} ({fingerprint(encoder)})"
    description = {
        "format_version": FORMAT_VERSION,
        "rules_version": RULES_VERSION,
        "command": job.command,
        "settings": settings,
        "model": stored_model(job.model.describe(), folder),
        "threat_model": job.threat.describe(),
        "data": stored_data(selection.description),
        "versions": versions() | {"python": platform.python_version()},
        "seconds": 0.0,
    }
    # As it will read back from the disk, so that the two can be compared.
    return json.loads(json.dumps(description))


def _decide(job: Job, selection: Selection, items: Iterable[Item], done: int) -> Iterator[Record]:
    group = processes()
    if group.rank == 0:
        job.announce(selection)
    with progress(job.command, len(selection), done) as advance:
        for record in job.decide_chunks(_chunks(items, job)):
            if "error" in record.details:
                record.details["error"] = without_folders(record.details["error"])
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
