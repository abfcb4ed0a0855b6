"""Recipes: checked TOML files that say what to train, and how."""

import re
import tomllib
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from ..labels import Labels
from ..models.methods import PACKAGE, methods, part
from ..support.arrays import Array
from ..support.console import note
from ..support.errors import InputError, excerpt, nearest
from ..tabular.decoding import read_lines
from ..threats.evasion.model import refuse_disguise
from ..threats.model import ThreatModel

Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]
Whole = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Size = Annotated[int, Field(ge=1, le=8192, strict=True)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
DropRate = Annotated[float, Field(ge=0, lt=1, strict=True)]

# Whether some keys are used, those keys, and when they would be.
KeyUse = tuple[object, str, str]

# The table of a recipe's keys that apply only if `threat` is set.
_WITH_THREAT = "with_threat"
# The keys whose values may be paths.
PATH_KEYS = ("data", "synonyms", "threat", "vectors", "encoder", "teacher", "unlabelled")


class Recipe(BaseModel):
    """The keys of every recipe. docs/recipes.md explains them all."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    # Keys that some stored checkpoints lack, each with the value at which it changes nothing.
    later_keys: ClassVar[dict[str, int]] = {"balance_classes": 0}
    # How the model card starts, and what it says that the held-out certified accuracy comes from.
    introduction: ClassVar[str] = "# A classifier with certified answers"
    estimated_by: ClassVar[str] = "training's own bound"

    method: str
    data: str | list[str] | None = None
    synonyms: str = "textattack"
    threat: str | list[str] | None = None
    max_swaps: Whole | None = None
    seed: Whole = 0
    held_out: Annotated[float, Field(ge=0, le=0.5, strict=True)] = 0.1
    max_held_out: Count = 1000
    balance_classes: bool = False
    epochs: Count | Literal["auto"] = "auto"
    batch_size: Count | Literal["auto"] = "auto"
    embedding_rate: NonNegative = 0.0
    weight_decay: NonNegative = 0.0
    clip: NonNegative = 0.0
    dropout: DropRate = 0.0
    checkpoint_seconds: NonNegative = 120.0

    def identity(self) -> dict[str, Any]:
        """The settings that a run must share with a checkpoint to resume from it."""
        unused = {key for key, off in self.later_keys.items() if (getattr(self, key) or 0) == off}
        return self.model_dump(
            exclude={"data", "synonyms", "threat", "checkpoint_seconds", *unused}
        )

    @property
    def pretrained(self) -> str:
        """Where the word vectors come from."""
        return "random"

    @property
    def takes_extra_loss(self) -> bool:
        return False

    def check_threat(self, threat: ThreatModel) -> None:
        """Raise `InputError` for a threat that the method cannot be certified against."""
        refuse_disguise(threat, self.method)

    def with_classes(self, labels: Labels, classes: Array) -> tuple[Labels, Array]:
        """The model's classes and each row's, from the data's."""
        return labels, classes

    def reveals(self) -> str | None:
        """For the model card: what the weights show of the data, if the model stores no words."""
        return None

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        """The keys that apply only under some condition."""
        yield self.held_out, "max_held_out", "held_out is above 0"
        yield self.threat is None, "synonyms", "there is no threat"

    def note_unused(self, given: Collection[str], threat: ThreatModel) -> None:
        """Such keys are not refused, so that one list of settings can serve several methods."""
        for is_used, keys, when in self.key_uses(threat):
            if not is_used and (unused := [key for key in keys.split() if key in given]):
                note(f"Not using {', '.join(unused)}: that applies only if {when}.")

    def as_student(self) -> "StudentRecipe | None":
        """This recipe, if it names a teacher to label more texts for it."""
        return None


class StudentRecipe(Recipe):
    """The keys of a method that can learn from a teacher's probabilities."""

    teacher: bool | str = False
    unlabelled: str | list[str] | None = None
    max_unlabelled: Count = 100_000
    max_sentence_words: Count = 30
    mixed_texts: Annotated[int, Field(ge=0, le=10_000_000, strict=True)] = 0

    @field_validator("teacher")
    @classmethod
    def _check_teacher(cls, value: bool | str) -> bool | str:
        if isinstance(value, str) and value.startswith(("hf:", "encoder:")):
            return value
        try:
            return TypeAdapter(bool).validate_python(value)
        except ValidationError:
            raise ValueError("hf:NAME, encoder:NAME, true or false") from None

    @model_validator(mode="after")
    def _check_teaching(self) -> "StudentRecipe":
        if isinstance(self.teacher, str) != bool(self.unlabelled or self.mixed_texts):
            raise ValueError(
                "a teacher (hf:NAME or encoder:NAME) and texts for it to label ('unlabelled' or "
                "'mixed_texts') go together. Give both, or neither."
            )
        return self

    def identity(self) -> dict[str, Any]:
        """A checkpoint records the texts for the teacher, in place of the keys that choose them."""
        left_out = ("unlabelled", "max_unlabelled", "max_sentence_words", "mixed_texts")
        return {key: value for key, value in super().identity().items() if key not in left_out}

    def key_uses(self, threat: ThreatModel) -> Iterator[KeyUse]:
        yield from super().key_uses(threat)
        yield self.unlabelled, "max_unlabelled max_sentence_words", "unlabelled is set"

    def as_student(self) -> "StudentRecipe | None":
        return self if isinstance(self.teacher, str) else None


def recipe_parts() -> dict[str, str]:
    """The part that is the `Recipe` for each value of the key `method`."""
    return {name: recipe for method in methods() for name, recipe in method.recipes.items()}


def shipped_recipes() -> dict[str, Path]:
    """By name. Each method keeps its own in its folder `recipes`."""
    found = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for folder in PACKAGE.glob("*/recipes")
        for path in folder.rglob("*.toml")
    }
    return dict(sorted(found.items()))


def load_recipe(recipe: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A shipped recipe or a TOML file, with `overrides` applied and every key checked."""
    files = list(_read(str(recipe), Path(), ()).values())
    given = dict(overrides or {})
    has_threat = ChainMap(given, *reversed(files)).get("threat") is not None
    values: dict[str, Any] = {}
    for keys in files:
        with_threat = keys.pop(_WITH_THREAT, {})
        if not isinstance(with_threat, dict):
            raise InputError(f"Recipe {recipe}: write [{_WITH_THREAT}] as a table of keys.")
        values |= keys | (with_threat if has_threat else {})
    values |= given
    method = values.get("method")
    parts = recipe_parts()
    if not isinstance(method, str) or method not in parts:
        raise InputError(
            f"Recipe {recipe}: 'method' must be one of {', '.join(parts)}. "
            + (nearest(str(method), parts) if method else "Add it, or 'extends'.")
        )
    kind = part(parts[method])
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(f"Recipe {recipe}: {_explain(error, kind)}") from None


def own_keys(recipe: str | Path) -> set[str]:
    """The keys that the user's files set, and not the shipped recipes that those extend."""
    shipped = {path.resolve() for path in shipped_recipes().values()}
    files = _read(str(recipe), Path(), ())
    return {key for path in files if path.resolve() not in shipped for key in files[path]}


def _read(name: str, beside: Path, through: tuple[Path, ...]) -> dict[Path, dict[str, Any]]:
    """A recipe's file and keys, after those of each recipe that it `extends`.

    A relative `name` is looked for in the folder `beside`. `through` lists the files that led here.
    """
    shipped = shipped_recipes()
    short = name.removeprefix("recipes/").removesuffix(".toml")
    if (beside / name).is_file():
        path = (beside / name).resolve()
    elif short in shipped and (name.startswith("recipes/") or short == name):
        path = shipped[short]
    else:
        raise InputError(
            f"There is no recipe or file {excerpt(name, 200)}. {nearest(short, shipped)} "
            "A TOML file of your own works too."
        )
    if path in through:
        raise InputError(f"Recipe {path} extends itself. Remove the loop of 'extends' keys.")
    try:
        values = tomllib.loads("".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Recipe {path} is not valid TOML: {error}. Correct that line.") from None
    parent = values.pop("extends", None)
    if parent is None:
        return {path: values}
    return _read(str(parent), path.parent, (*through, path)) | {path: values}


def _explain(error: ValidationError, kind: type[Recipe]) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return first["msg"].removeprefix("Value error, ")
    key = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return f"there is no key {excerpt(key)}. {nearest(key, kind.model_fields)}"
    messages = [problem["msg"] for problem in error.errors() if problem["loc"][0] == key]
    wanted = [re.sub("^(Input should be|Value error,) ", "", message) for message in messages]
    return f"'{key}' cannot be {excerpt(first['input'])}. Give {', or '.join(wanted)}."


def parse_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is read as TOML, or else as plain text."""
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not equals or not key:
        raise InputError(f"--set needs KEY=VALUE, such as epochs=3, and not {excerpt(setting)}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return key, float(value)  # TOML has no .5 or 5.
        except ValueError:
            return key, value
