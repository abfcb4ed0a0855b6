"""The report: clean, attacked and certified accuracy side by side."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..support.errors import InputError, SoundnessError
from ..support.files.writing import write_output
from ..support.stamps import is_unedited, is_unedited_csv, stamped, stamped_csv
from .analysis.changes import ChangeRow
from .analysis.counterexamples import SwapRow
from .analysis.training_data import save_training_data
from .collected import Results
from .contents import ReportContents
from .gathering import ReportSource
from .naming import Names
from .tables.comparisons import DataRow
from .tables.files import as_csv, as_latex, as_markdown
from .tables.rows import ClassRow, MeanRow, RunRow, TrickRow, class_rows
from .tables.text import methods_against_data, models_against_threats, table_of

if TYPE_CHECKING:
    import pandas

_PAGE_EXAMPLE_BYTES = 3_000_000
_NOTEBOOK_EXAMPLE_BYTES = 40_000
_PAGE_SUFFIXES = (".html", ".htm")
# How each format but CSV writes the line by which an unedited report is known.
_STAMPS = dict.fromkeys((*_PAGE_SUFFIXES, ".md"), "<!-- Report. {} -->") | {".tex": "% Report. {}"}


class Report:
    """Clean, attacked and certified accuracy side by side, with each attack checked against proofs.

    Every figure is counted from the records. Results that lack a shard, or whose records contradict
    their summary, are refused. The rows follow the order of the sources, and no figure does. The
    one exception is a log that fits several models equally well and breaks no certificate: it goes
    with the results before it, and a note says so.

    Args:
        *sources: Any mix of `Results`, their folders, the folders of shards, and the CSV logs of
            `textattack attack --log-to-csv`.
        names: What to call models, data and threats in place of their paths: a dictionary from old
            to new, or strings `"OLD=NEW"`. `*` in an old name stands for any characters, and a
            folder of results stands for its model. Models with one name are averaged, as seeds.
        texts: False leaves out every word of the data's texts, in each attribute and each format.
            The names of classes, files and models stay.
        check: Whether to call `check` at once.

    Attributes:
        rows: A dictionary for each run. `clean` is a share of its `labelled` texts, or None.
            `attacked` and `certified` are shares of all its `examples`, and for texts without
            labels they count stable predictions. `attacked` is the attack's own figure: `outside`
            counts its successes outside the row's `threat`, and `covered_by` would cover them.
            In a row with a `flag`, those two and `recall` are shares of the texts to flag, and
            `false_alarms` is a share of the harmless ones.
        tricks: A dictionary for each trick of each run of `attack(search="evasion")`. `left` is
            the recall that the trick leaves or, with no class to flag, the accuracy.
        notes: What a reader must know beside the rows.

    Raises:
        SoundnessError: An attack broke a certified text from inside the threat model. For a
            smoothed model, more of them than its confidence allows.
        InputError: A source is missing, unfinished or damaged, or a log breaks a certificate of
            one of several models that it may belong to.

    Example:
        >>> report = tac.Report("runs/demo/certify")
        >>> [(row["run"], row["examples"]) for row in report.rows]
        [('certify exact', 300)]
    """

    def __init__(
        self,
        *sources: ReportSource,
        names: Names | None = None,
        texts: bool = True,
        check: bool = True,
    ) -> None:
        self._sources = sources  # Results in a temporary folder last as long as they are held.
        self._contents = ReportContents(sources, names or (), texts)
        self.rows: list[RunRow] = [row for each in self._contents.sections for row in each.rows]
        self.tricks: list[TrickRow] = self._contents.tricks
        self.notes: list[str] = self._contents.notes
        if check:
            self.check()

    def check(self) -> None:
        """Raise `SoundnessError` if an attack broke a certificate.

        Example:
            >>> report = tac.Report("runs/demo/certify", check=False)
            >>> report.check()
        """
        if self._contents.soundness_errors:
            raise SoundnessError(" ".join(self._contents.soundness_errors))

    @cached_property
    def means(self) -> list[MeanRow]:
        """`rows`, with the runs that differ only by a seed as one.

        Each has the number of its `seeds`, and a sample standard deviation beside each mean, such
        as `certified_sd`. That is None for one seed.

        Example:
            >>> [row["seeds"] for row in tac.Report("runs/demo/certify").means]
            [1]
        """
        return self._contents.means

    @cached_property
    def by_threat(self) -> list[MeanRow]:
        """A row for each model and threat, in the form of `means`.

        It has the best certificates and the strongest attack, each from the runs with most texts.

        Example:
            >>> [row["threat"] for row in tac.Report("runs/demo/certify").by_threat]
            ['starter']
        """
        return self._contents.by_threat

    @cached_property
    def by_data(self) -> list[DataRow]:
        """`by_threat`, with a `method` in each row that models of other data sets can share.

        It is the name that `names` gives the model, or else the method that trained it.

        Example:
            >>> [(row["method"], row["seeds"]) for row in tac.Report("runs/demo/certify").by_data]
            [('eibc-ibp', 1)]
        """
        return self._contents.by_data

    @cached_property
    def classes(self) -> list[ClassRow]:
        """A row for each run and class, with its `examples`, its accuracies and their intervals.

        Example:
            >>> [row["class"] for row in tac.Report("runs/demo/certify").classes]
            ['negative', 'positive']
        """
        return [row for each in self._contents.evaluations for row in class_rows(each)]

    @cached_property
    def changes(self) -> list[ChangeRow]:
        """For each data set with exactly two runs of `certify`, the second against the first.

        Each has the texts that `lost` their certificate, the rows that `gained` one, and the
        `p_value` of McNemar's exact test on the texts that both runs have.

        Example:
            >>> before = tac.certify("runs/demo/model", ["A good film"])
            >>> after = tac.certify("runs/demo/model", ["A good film"], synonyms={"good": ["bad"]})
            >>> [lost["counterexample"] for lost in tac.Report(before, after).changes[0]["lost"]]
            ['A bad film']
        """
        return self._contents.changes

    @cached_property
    def swaps(self) -> list[SwapRow]:
        """For each model, the swaps that break the most `texts`, with `examples`.

        Example:
            >>> found = tac.certify("runs/demo/model", ["A good film"], synonyms={"good": ["bad"]})
            >>> [(swap["old"], swap["new"], swap["texts"]) for swap in tac.Report(found).swaps]
            [('good', 'bad', 1)]
        """
        found = (section.swaps for section in self._contents.sections)
        return [row for swaps in found if swaps for row, _ in swaps.ranked]

    def save(
        self, path: str | os.PathLike[str], *, by_threat: bool = False, by_data: bool = False
    ) -> None:
        """Write the report to a file. It replaces only an earlier report that nobody has edited.

        Args:
            path: Ends in `.html` for a self-contained page, in `.csv` for `rows`, or in `.md` or
                `.tex` for `means`.
            by_threat: Write the table of models against threats instead. A page always has it.
            by_data: Write the table of methods against data sets instead, or add it to a page.

        Example:
            >>> tac.Report("runs/demo/certify").save("runs/demo/report.md")
        """
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix not in (*_STAMPS, ".csv"):
            raise InputError(
                f"Cannot tell what to write to {path}. End it in .html, .csv, .md or .tex."
            )
        self._refuse_to_overwrite(path, suffix)
        if suffix in _PAGE_SUFFIXES:
            text = self._html(_PAGE_EXAMPLE_BYTES, by_data)
        else:
            text = self._table(suffix, by_threat, by_data)
        write_output(
            path, stamped_csv(text) if suffix == ".csv" else stamped(text, _STAMPS[suffix])
        )

    def _refuse_to_overwrite(self, path: Path, suffix: str) -> None:
        if not path.is_file() or not path.stat().st_size:
            return
        inputs = [Path(source) for source in self._sources if not isinstance(source, Results)]
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is one of the inputs of this report. Write to another file.")
        if not (is_unedited_csv(path) if suffix == ".csv" else is_unedited(path, _STAMPS[suffix])):
            raise InputError(
                f"{path} exists and is not a report as this version of textattack-certified wrote "
                "it. It may hold your work, so it was left as it is. Write to another file, or "
                "delete that one."
            )

    def _table(self, suffix: str, by_threat: bool, by_data: bool) -> str:
        if by_threat and by_data:
            raise InputError("A file holds one table. Give --by-threat or --by-data, not both.")
        rows = self.by_threat if by_threat else self.by_data if by_data else self.means
        if not rows:
            option = "--by-data" if by_data else "--by-threat"
            raise InputError(f"{option} needs results of certify or attack. Add some.")
        if suffix == ".csv":
            return as_csv(rows if by_threat or by_data else self.rows)
        layout = (
            models_against_threats if by_threat else methods_against_data if by_data else table_of
        )
        table = layout(rows)
        as_text = as_latex if suffix == ".tex" else as_markdown
        return as_text(table, self._contents.rules + self.notes)

    def save_counterexamples(self, path: str | os.PathLike[str]) -> int:
        """Write every counterexample as training data, with the label of the text it came from.

        The file has the input's own columns and spelling of labels. Columns that were not read stay
        empty. A file with other content is never replaced.

        Args:
            path: Ends in `.csv` or `.tsv`, where a cell that a spreadsheet would run gets an
                apostrophe and a backslash that `data=` takes off again, or in `.jsonl`.

        Returns:
            The number of rows.

        Example:
            >>> found = tac.certify("runs/demo/model", ["A good film"], synonyms={"good": ["bad"]})
            >>> tac.Report(found).save_counterexamples("runs/demo/more.csv")
            1
        """
        if not self._contents.has_texts:
            raise InputError("Counterexamples are texts. Write them from a report that has texts.")
        return save_training_data(Path(path), self._contents.evaluations)

    def to_pandas(self) -> "pandas.DataFrame":
        """`rows` as a data frame.

        Example:
            >>> tac.Report("runs/demo/certify").to_pandas()["examples"].tolist()
            [300]
        """
        import pandas

        return pandas.DataFrame(self.rows)

    def _html(self, example_bytes: int, by_data: bool = False) -> str:
        from .page.html import report_html

        return report_html(self._contents, example_bytes, by_data)

    def __repr__(self) -> str:
        table = table_of(self.means)
        rows = [table.header, *table.body]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        from .page.templates import notebook_view

        table = table_of(self.means)
        page = self._html(_NOTEBOOK_EXAMPLE_BYTES)
        return notebook_view([table.header, *table.body], remark=table.footnote, page=page)


def contents_of(report: Report) -> ReportContents:
    return report._contents
