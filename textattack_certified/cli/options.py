"""The options that several commands share, each described once, under its Python keyword."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

TABLES = "textattack, jia2019, starter, a JSON or TSV table, or a .py file with a transformation."
Json = Annotated[bool, Option("--json", help="Print only the summary, as JSON.")]
ModelArgument = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A folder from train, the Hub id of one, hf:NAME[@REVISION], a PEFT adapter, an ONNX "
        "model or a model.py.",
    ),
]
Command = Callable[..., None]

# Groups of options that go together.
COLUMNS = "text_column label_column label_map encoding sheet"
ROWS = f"sample seed shard {COLUMNS} pair"
THREAT = "threat synonyms table_format skip_phrases"
QUESTION = "labels flag threshold normalise"
VOTING = "confidence votes max_votes"


def _value(kind: Any, metavar: str | None, text: str, default: object = None) -> tuple[Any, Any]:
    return kind | None, Option(default, metavar=metavar, help=text)


def _switch(flag: str, text: str) -> tuple[Any, Any]:
    return bool, Option(False, flag, help=text)


_OPTIONS = {
    "data": _value(
        str, "SRC", "A file, a folder, - for standard input, imdb:test or hf:NAME:SPLIT."
    ),
    "text": _value(str, None, "One text, instead of --data."),
    "out": _value(Path, "DIR", "Write results here; a rerun resumes them."),
    "sample": _value(int, "N", "Use a random sample of N rows."),
    "seed": _value(int, "S", "Seeds the sample, the votes and the attacks.", 0),
    "shard": _value(str, "I/N", "Do only the I-th of N equal parts."),
    "text_column": _value(list[str], "NAME", "The texts' column, or its number. A,B joins two."),
    "pair": _value(list[str], "FIRST,SECOND", "The two columns of a pair of texts."),
    "change": _value(str, "TEXT", "Of a pair: first, second or both. [default: second]"),
    "labels": _value(str, "A,B", "Name the classes of a model that has no names, in its order."),
    "label_column": _value(str, "NAME", "The labels' column, its number, or none."),
    "label_map": _value(list[str], "FROM=TO,...", "Rename the data's labels."),
    "encoding": _value(str, "NAME", "The code page of data or a table that is not Unicode."),
    "sheet": _value(str, "NAME", "A workbook's sheet, or its number."),
    "threat": _value(
        list[str],
        "NAME,...",
        "pwws, deepwordbug, pruthi, alzantot, faster-alzantot, textfooler, wordnet, typos, "
        "inner-typos, any SYN, hidden-characters, evasion, evasion+ any of those, or "
        "evasion+edits-K. With several, a text must survive each.",
    ),
    "flag": _value(str, "LABEL", "The class to catch. A filter remembers it."),
    "threshold": _value(float, "T", "Flag a text if that class has at least this probability."),
    "normalise": _switch("--normalise", "Undo hidden characters before the model reads a text."),
    "false_alarms": _value(
        float, "FRACTION", "The share of harmless texts that a filter may flag. [default: 0.01]"
    ),
    "synonyms": _value(str, "SYN", TABLES),
    "table_format": _value(str, "NAME", "The layout of a table's file, such as solr."),
    "skip_phrases": _switch(
        "--skip-phrases", "Leave out a table's synonyms that are not one word."
    ),
    "max_swaps": _value(int, "N", "Allow at most N swaps in a text."),
    "bound": _value(
        str,
        "NAME",
        "exhaustive asks any model about every string under --max-swaps. A TextCNN also takes ibp, "
        "window or exact, its default. smoothing certifies a vote over noisy copies, and not the "
        "model as it is.",
    ),
    "fewest": _switch("--fewest", "Find each text's largest safe cap and smallest counterexample."),
    "budget": _value(
        int,
        "N",
        "For each text: nodes of a TextCNN's exact search (2000), or strings of an exhaustive one "
        "(100000).",
    ),
    "device": _value(str, None, "The torch device for a TextCNN's bounds, votes or an audit."),
    "confidence": _value(float, None, "Smoothing: the confidence for each text. [default: 0.999]"),
    "votes": _value(int, "N", "Smoothing: a fixed number of votes, not the sequential test."),
    "max_votes": _value(int, "N", "Smoothing: where the sequential test gives up. [default: 9000]"),
    "min_certified": _value(float, "FRACTION", "Exit with 1 if certified accuracy is below this."),
    "min_class_certified": _value(float, "FRACTION", "The same, for the worst class."),
    "min_recall": _value(float, "FRACTION", "Exit with 1 if certified recall is below this."),
    "max_false_alarms": _value(float, "FRACTION", "Exit with 1 if false alarms are above this."),
    "search": _value(
        str,
        "NAME",
        "genetic, greedy, exact or evasion. [default: genetic, or evasion for a filter]",
    ),
    "recipe": _value(str, "NAME", "Run this TextAttack recipe, such as pwws, and no search."),
    "use": _value(str, "HANDLE", "Constrain by this Universal Sentence Encoder (tfhub extra)."),
    "use_threshold": _value(float, None, "The least similarity that --use allows. [default: 0.8]"),
    "progress": (bool, Option(True, help="Show progress.")),
}


def taking(*groups: str) -> Callable[[Command], Command]:
    """Give a command the options that the `groups` name. It receives them as its `**options`."""

    def add(command: Any) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own]
        for name in " ".join(groups).split():
            kind, option = _OPTIONS[name]
            shared = Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)
            parameters.append(shared)
        parameters.sort(key=lambda each: each.name == "as_json")
        command.__signature__ = inspect.Signature(parameters)
        return command

    return add


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """An option that may be repeated and was given once is one value in Python, not a list."""
    return {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in options.items()
    }
