"""train."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError
from . import options as o


@o.taking("data flag false_alarms", o.THREAT, "sample", o.COLUMNS, "progress")
def train(
    recipe: Annotated[
        str, Argument(help="A TOML file, or a name such as filter, eibc-ibp or unit-gaussian.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The model's folder; a rerun resumes there.")],
    vectors: Annotated[
        str | None,
        Option(metavar="VEC", help="glove, a vector file, a Hugging Face model, or random."),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Seeds the sample and training.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what --out holds.")] = False,
    device: Annotated[
        str | None, Option(metavar="NAME", help="cpu, cuda or cuda:N. A GPU is used unasked.")
    ] = None,
    pair: Annotated[str | None, Option(hidden=True)] = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Train a model from a recipe."""
    from ..api.train import train as train_model
    from ..models.storage import read_config
    from ..training.recipe import load_recipe, parse_setting
    from . import display

    pairs = list(map(parse_setting, settings or ()))
    keys: dict[str, Any] = dict(pairs)
    load_recipe(recipe, keys)  # Nothing but a recipe's key may pass as a keyword below.
    if isinstance(keys.get("data"), list):
        raise InputError("--set takes one source of data. List several in a recipe file.")
    given = {key: options.pop(key) for key in ("data", "synonyms", "flag", "false_alarms")}
    given |= {"vectors": vectors, "seed": seed, "pair": pair}
    given["threat"] = ",".join(options.pop("threat") or ()) or None
    keys |= {key: value for key, value in given.items() if value is not None}
    for key, value in pairs:
        if keys[key] != value:
            raise InputError(f"{key} is given as both {value} and {keys[key]}. Give it once.")
    keywords = o.as_keywords(options) | keys
    train_model(recipe, out=out, overwrite=overwrite, device=device, **keywords)
    config = read_config(out)
    if as_json:
        display.json_of({key: config[key] for key in ("kind", "fingerprint", "labels", "training")})
    else:
        display.line(f"The model is in {out}. Next: textattack-certified certify {out} --data FILE")
