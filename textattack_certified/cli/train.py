"""train."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError
from . import options as o


def train(
    recipe: Annotated[
        str, Argument(help="A TOML file, or a name such as eibc-ibp or unit-gaussian.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The model's folder; a rerun resumes there.")],
    data: o.Data = None,
    threat: o.Threat = None,
    synonyms: o.Synonyms = None,
    table_format: o.TableFormat = None,
    skip_phrases: o.SkipPhrases = False,
    vectors: Annotated[
        str | None,
        Option(metavar="VEC", help="glove, a vector file, a Hugging Face model, or random."),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe.")
    ] = None,
    sample: o.Sample = None,
    seed: Annotated[int | None, Option(metavar="S", help="Seeds the sample and training.")] = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    label_map: o.LabelMap = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what --out holds.")] = False,
    device: Annotated[
        str | None, Option(metavar="NAME", help="cpu, cuda or cuda:N. A GPU is used unasked.")
    ] = None,
    progress: o.Progress = True,
    as_json: o.Json = False,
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
    given = {"data": data, "synonyms": synonyms, "vectors": vectors, "seed": seed}
    given["threat"] = ",".join(threat) if threat else None
    keys |= {key: value for key, value in given.items() if value is not None}
    for key, value in pairs:
        if keys[key] != value:
            raise InputError(f"{key} is given as both {value} and {keys[key]}. Give it once.")
    train_model(
        recipe,
        out=out,
        sample=sample,
        overwrite=overwrite,
        device=device,
        progress=progress,
        text_column=o.one_or_many(text_column),
        label_column=label_column,
        label_map=label_map,
        encoding=encoding,
        sheet=sheet,
        table_format=table_format,
        skip_phrases=skip_phrases,
        **keys,
    )
    config = read_config(out)
    if as_json:
        display.json_of({key: config[key] for key in ("kind", "fingerprint", "labels", "training")})
    else:
        display.line(f"The model is in {out}. Next: textattack-certified certify {out} --data FILE")
