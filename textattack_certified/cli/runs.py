"""predict, certify and attack."""

from functools import partial
from importlib import import_module
from typing import Annotated, Any

from typer import Option

from ..support.errors import InputError
from . import options as o


def _run(command: str, arguments: dict[str, Any]) -> None:
    """Every argument but `text` and `as_json` is a keyword of the function of the same name."""
    text, as_json = arguments.pop("text", None), arguments.pop("as_json")
    if (text is None) == (arguments["data"] is None):
        either = "" if command == "attack" else ", or one text with --text, but not both"
        raise InputError(f"Give texts with --data{either}.")
    arguments["text_column"] = o.one_or_many(arguments["text_column"])
    if "threat" in arguments:
        arguments["threat"] = o.one_or_many(arguments["threat"])
    if text is not None:
        arguments["data"] = [text]

    from ..reporting.gate import GateError
    from . import display

    function = getattr(import_module(f"..api.{command}", __package__), command)
    show = partial(display.run, out=arguments["out"], of_one_text=text is not None, as_json=as_json)
    try:
        show(function(**arguments))
    except GateError as error:
        show(error.results)
        raise


def predict(
    model: o.ModelSource,
    data: o.Data = None,
    text: o.Text = None,
    out: o.Out = None,
    sample: o.Sample = None,
    seed: o.Seed = 0,
    shard: o.Shard = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    label_map: o.LabelMap = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    confidence: o.Confidence = None,
    votes: o.Votes = None,
    max_votes: o.MaxVotes = None,
    progress: o.Progress = True,
    as_json: o.Json = False,
) -> None:
    """Classify texts."""
    _run("predict", dict(locals()))


def certify(
    model: o.ModelSource,
    data: o.Data = None,
    text: o.Text = None,
    out: o.Out = None,
    threat: o.Threat = None,
    synonyms: o.Synonyms = None,
    table_format: o.TableFormat = None,
    skip_phrases: o.SkipPhrases = False,
    max_swaps: o.MaxSwaps = None,
    bound: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="exhaustive asks any model about every string under --max-swaps. A TextCNN also "
            "takes ibp, window or exact, its default. smoothing certifies a vote over noisy "
            "copies, and not the model as it is.",
        ),
    ] = None,
    fewest: Annotated[
        bool,
        Option("--fewest", help="Find each text's largest safe cap and smallest counterexample."),
    ] = False,
    budget: Annotated[
        int | None,
        Option(
            metavar="N",
            help="For each text: nodes of a TextCNN's exact search (2000), or strings of an "
            "exhaustive one (100000).",
        ),
    ] = None,
    device: Annotated[
        str | None, Option(help="A torch device for a TextCNN's bounds, or an exhaustive search.")
    ] = None,
    confidence: o.Confidence = None,
    votes: o.Votes = None,
    max_votes: o.MaxVotes = None,
    sample: o.Sample = None,
    seed: o.Seed = 0,
    shard: o.Shard = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    label_map: o.LabelMap = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    min_certified: Annotated[
        float | None,
        Option(metavar="FRACTION", help="Exit with 1 if certified accuracy is below this."),
    ] = None,
    min_class_certified: Annotated[
        float | None, Option(metavar="FRACTION", help="The same, for the worst class.")
    ] = None,
    progress: o.Progress = True,
    as_json: o.Json = False,
) -> None:
    """Prove each text robust, or find the swaps that break it."""
    _run("certify", dict(locals()))


def attack(
    model: o.ModelSource,
    data: o.Data = None,
    out: o.Out = None,
    search: Annotated[
        str | None, Option(metavar="genetic|greedy|exact", help="The search. [default: genetic]")
    ] = None,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help="Run this TextAttack recipe, such as pwws, and no search."),
    ] = None,
    threat: o.Threat = None,
    synonyms: o.Synonyms = None,
    table_format: o.TableFormat = None,
    skip_phrases: o.SkipPhrases = False,
    max_swaps: o.MaxSwaps = None,
    budget: o.Budget = None,
    use: Annotated[
        str | None,
        Option(
            metavar="HANDLE", help="Constrain by this Universal Sentence Encoder (tfhub extra)."
        ),
    ] = None,
    use_threshold: Annotated[
        float | None, Option(help="The least similarity that --use allows. [default: 0.8]")
    ] = None,
    confidence: o.Confidence = None,
    votes: o.Votes = None,
    max_votes: o.MaxVotes = None,
    sample: o.Sample = None,
    seed: o.Seed = 0,
    shard: o.Shard = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    label_map: o.LabelMap = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    progress: o.Progress = True,
    as_json: o.Json = False,
) -> None:
    """Attack a model inside its threat model, or with one of TextAttack's recipes."""
    _run("attack", dict(locals()))
