"""predict, certify and attack."""

from functools import partial
from importlib import import_module
from typing import Any

from ..labels import number_if_whole
from ..support.errors import InputError
from ..support.parallel.processes import doing_shard
from .options import QUESTION, ROWS, THREAT, VOTING, Json, ModelArgument, as_keywords, taking


@taking("data text out", QUESTION, ROWS, VOTING, "progress")
def predict(model: ModelArgument, as_json: Json = False, **options: Any) -> None:
    """Classify texts."""
    _run("predict", model, as_json, options)


@taking(
    "data text out",
    QUESTION,
    THREAT,
    "max_swaps change bound fewest budget device",
    VOTING,
    ROWS,
    "min_certified min_class_certified min_recall max_false_alarms progress",
)
def certify(model: ModelArgument, as_json: Json = False, **options: Any) -> None:
    """Prove each text robust, or find the changes that break it."""
    _run("certify", model, as_json, options)


@taking(
    "data out search recipe",
    QUESTION,
    THREAT,
    "max_swaps change budget use use_threshold",
    VOTING,
    ROWS,
    "progress",
)
def attack(model: ModelArgument, as_json: Json = False, **options: Any) -> None:
    """Attack a model inside its threat model, or with one of TextAttack's recipes."""
    _run("attack", model, as_json, options)


def _run(command: str, model: str, as_json: bool, options: dict[str, Any]) -> None:
    """Every option but `text` is a keyword of the function of the same name."""
    keywords = as_keywords(options)
    text = keywords.pop("text", None)
    if (text is None) == (keywords["data"] is None):
        either = "" if command == "attack" else ", or one text with --text, but not both"
        raise InputError(f"Give texts with --data{either}.")
    if text is not None:
        if keywords["pair"]:
            raise InputError("--pair names two columns of --data, and --text has none.")
        keywords["data"] = [text]
    if keywords["labels"] is not None:
        keywords["labels"] = list(map(number_if_whole, keywords["labels"].split(",")))

    from ..reporting.gate import GateError
    from . import display

    function = getattr(import_module(f"..api.{command}", __package__), command)
    show = partial(display.run, out=keywords["out"], of_one_text=text is not None, as_json=as_json)
    with doing_shard(keywords["shard"]):  # It also decides which processes print.
        try:
            show(function(model, **keywords))
        except GateError as error:
            show(error.results)
            raise
