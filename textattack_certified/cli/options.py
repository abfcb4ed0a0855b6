"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

TABLES = "textattack, jia2019, starter, a JSON or TSV table, or a .py file with a transformation."

ModelSource = Annotated[
    str,
    Argument(
        metavar="MODEL", help="A folder from train, the Hub id of one, hf:NAME or a model.py."
    ),
]
Data = Annotated[
    str | None,
    Option(
        metavar="SRC", help="A file, a folder, - for standard input, imdb:test or hf:NAME:SPLIT."
    ),
]
Text = Annotated[str | None, Option(help="One text, instead of --data.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Write results here; a rerun resumes them.")
]
Sample = Annotated[int | None, Option(metavar="N", help="Use a random sample of N rows.")]
Seed = Annotated[int, Option(metavar="S", help="Seeds the sample, the votes and the attacks.")]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do only the I-th of N equal parts.")]
TextColumn = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The texts' column, or its number. A,B joins two."),
]
LabelColumn = Annotated[
    str | None, Option(metavar="NAME", help="The labels' column, its number, or none.")
]
LabelMap = Annotated[
    list[str] | None, Option(metavar="FROM=TO,...", help="Rename the data's labels.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The code page of data or a table that is not Unicode.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")]
Threat = Annotated[
    list[str] | None,
    Option(
        metavar="NAME,...",
        help="pwws, deepwordbug, pruthi, alzantot, faster-alzantot, textfooler, wordnet, typos, "
        "inner-typos or any SYN. With several, a text must survive each.",
    ),
]
Synonyms = Annotated[str | None, Option(metavar="SYN", help=TABLES)]
TableFormat = Annotated[
    str | None, Option(metavar="NAME", help="The layout of a table's file, such as solr.")
]
SkipPhrases = Annotated[
    bool, Option("--skip-phrases", help="Leave out a table's synonyms that are not one word.")
]
MaxSwaps = Annotated[int | None, Option(metavar="N", help="Allow at most N swaps in a text.")]
Budget = Annotated[
    int | None, Option(metavar="N", help="TextCNN: nodes of exact search a text. [default: 2000]")
]
Progress = Annotated[bool, Option(" /--no-progress", help="Show no progress.", show_default=False)]
Confidence = Annotated[
    float | None, Option(help="Smoothing: the confidence for each text. [default: 0.999]")
]
Votes = Annotated[
    int | None,
    Option(metavar="N", help="Smoothing: a fixed number of votes, not the sequential test."),
]
MaxVotes = Annotated[
    int | None,
    Option(metavar="N", help="Smoothing: where the sequential test gives up. [default: 9000]"),
]
Json = Annotated[bool, Option("--json", help="Print only the summary, as JSON.")]


def one_or_many(values: list[str] | None) -> str | list[str] | None:
    """The values of an option that may be repeated, as its Python keyword takes them."""
    if not values:
        return None
    return values[0] if len(values) == 1 else values
