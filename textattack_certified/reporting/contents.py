"""All that a report says, which the terminal, the page and the files each show in their own way."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ..runs.advice import class_warnings, coverage_warnings, never_asked_advice, was_never_asked
from ..threats.model import RULES_VERSION
from . import wording
from .analysis.changes import ChangeRow, changes
from .analysis.counterexamples import CommonSwaps
from .analysis.crosscheck import cross_check
from .collected import rules_in_words
from .evaluations import Evaluation, OwnRun
from .gathering import ReportSource, gather
from .naming import Names, assign_names
from .tables.comparisons import DataRow, data_rows, threat_rows
from .tables.rows import MeanRow, means_over_seeds, run_row, trick_rows
from .tables.text import evaluation_class_table, is_averaged


class Section:
    """One model on one data set. `only_threat` is the threat of all its rows, if they share one."""

    def __init__(self, evaluation: Evaluation, has_texts: bool) -> None:
        self.evaluation = evaluation
        self._has_texts = has_texts
        self.rows = [run_row(evaluation, run) for run in evaluation.runs]
        first, *others = {row["threat"] for row in self.rows}
        self.only_threat = None if others else first
        self.classes = evaluation_class_table(evaluation)

    @cached_property
    def swaps(self) -> CommonSwaps | None:
        return CommonSwaps(self.evaluation) if self._has_texts else None


class ReportContents:
    """`Report` describes `notes`, `means`, `by_threat`, `by_data`, `tricks` and `changes`.

    Attributes:
        has_texts: Whether any of it may quote the data's texts.
        soundness_errors: Those of the notes that tell of a false certificate.
        rules: What each attacker may do that is more than a table.
    """

    def __init__(self, sources: Iterable[ReportSource], names: Names, has_texts: bool) -> None:
        self.has_texts = has_texts
        evaluations, notes_on_logs = gather(sources)
        assign_names(evaluations, names)
        self.evaluations = evaluations
        self.notes: list[str] = []
        self.soundness_errors: list[str] = []
        for each in evaluations:
            for attack in (run for run in each.sorted_runs if run.command == "attack"):
                said = cross_check(attack, each, evaluations, has_texts)
                notes = [f"{each.name}, {each.title(attack)}: {note}" for note in said]
                self.notes += notes
                if attack.cross_check.unsound:
                    self.soundness_errors.append(notes[0])
        self.notes += notes_on_logs
        self.notes += [note for each in evaluations for note in _notes_on_evaluation(each)]
        summaries = [run.summary for each in evaluations for run in each.own_runs]
        self.notes += sorted({note for summary in summaries for note in wording.caveats(summary)})
        certified = [run.results for each in evaluations for run in each.certify_runs]
        self.rules = sorted({rule for results in certified for rule in rules_in_words(results)})

        self.sections = [Section(each, has_texts) for each in evaluations]
        self.tricks = [row for each in evaluations for row in trick_rows(each)]

    @cached_property
    def changes(self) -> list[ChangeRow]:
        return changes(self.evaluations, self.has_texts)

    @cached_property
    def means(self) -> list[MeanRow]:
        return means_over_seeds(self.evaluations)

    @cached_property
    def by_threat(self) -> list[MeanRow]:
        return threat_rows(self.evaluations)

    @cached_property
    def by_data(self) -> list[DataRow]:
        return data_rows(self.evaluations)

    @property
    def compares_threats(self) -> bool:
        """Whether `by_threat` says more than one section, or `means`, does."""
        threats = [row["threat"] for row in self.by_threat]
        return len(set(threats) if is_averaged(self.means) else threats) > 1

    @property
    def other_notes(self) -> list[str]:
        return [note for note in self.notes if note not in self.soundness_errors]


def _notes_on_evaluation(evaluation: Evaluation) -> Iterator[str]:
    """The notes on each run, and what the answers on the largest sample say about all figures."""
    for run in evaluation.own_runs:
        for note in _notes_on_run(run):
            yield f"{evaluation.name}, {evaluation.title(run)}: {note}"
    largest = max(evaluation.sorted_runs, key=lambda run: run.figures["labelled"])
    for warning in class_warnings(largest.figures):
        yield f"{evaluation.name} on {evaluation.data}: {warning}"


def _notes_on_run(run: OwnRun) -> Iterator[str]:
    """What qualifies a run's figures, whatever else is in the report."""
    examples = run.figures["examples"]
    if 0 < (labelled := run.figures["labelled"]) < examples and run.flag is None:
        yield (
            f"only {labelled:,} of its {examples:,} texts have a label. Clean accuracy is over "
            "those. Any other figure is over all, and counts a text without a label if its "
            "prediction is stable."
        )
    if unread := wording.unread_in_words(run.figures):
        yield unread
    if run.command == "predict":
        return
    yield from coverage_warnings(run.summary.get("coverage", {}), examples)
    if left_out := wording.phrases_left_out(run.threat_summary):
        yield f"its table had {left_out}, and no figure covers a swap to a phrase."
    if count := sum(map(was_never_asked, run.records)):
        yield never_asked_advice(count, run.threat_summary["table"])
    if run.command == "certify" and (version := run.summary["rules_version"]) != RULES_VERSION:
        yield (
            f"it was decided under version {version} of the rules, and this is version "
            f"{RULES_VERSION}. Run its command again to have its records decided again."
        )
