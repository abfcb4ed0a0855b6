"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import options as o

_TABLES = ("rows", "means", "by_threat", "by_data", "classes", "changes", "swaps", "tricks")


def report(
    sources: Annotated[
        list[Path],
        Argument(metavar="DIR...", help="Folders of results or shards, and TextAttack CSV logs."),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="An .html page, or a .csv, .md or .tex table.")
    ] = None,
    by_threat: Annotated[
        bool, Option("--by-threat", help="Make that the table of models against threats.")
    ] = False,
    by_data: Annotated[
        bool, Option("--by-data", help="Make that the table of methods against data sets.")
    ] = False,
    no_texts: Annotated[
        bool, Option("--no-texts", help="Leave out every word of the data's texts.")
    ] = False,
    name: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a model, data or a threat. OLD may have a *."),
    ] = None,
    counterexamples: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write them as training data: .csv, .tsv or .jsonl."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Show clean, attacked and certified accuracy side by side, and cross-check them."""
    from ...reporting.report import Report, contents_of
    from ...reporting.wording import counted
    from .. import display
    from .terminal import show

    compared = Report(*sources, names=name, texts=not no_texts, check=False)
    written = []
    if out is not None:
        compared.save(out, by_threat=by_threat, by_data=by_data)
        written.append(f"Wrote {out}.")
    if counterexamples is not None:
        rows = counted(compared.save_counterexamples(counterexamples), "counterexample")
        written.append(
            f"Wrote {rows} to {counterexamples}. Test a model that learns them on other texts."
        )
    if as_json:
        display.json_of({key: getattr(compared, key) for key in ("notes", *_TABLES)})
    else:
        show(contents_of(compared), by_threat, by_data)
        for sentence in written:
            display.line(sentence)
    compared.check()
