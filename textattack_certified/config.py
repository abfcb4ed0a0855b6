"""Recipes: checked TOML files that say what to train, and how."""

import re
import tomllib
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from .support.decoding import read_lines
from .support.errors import InputError, excerpt, nearest

Count = Annotated[int, Field(ge=1, le=1_000_000, strict=True)]
Whole = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Size = Annotated[int, Field(ge=1, le=8192, strict=True)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
DropRate = Annotated[float, Field(ge=0, lt=1, strict=True)]

SMALL_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
TEXTCNN_METHODS = ("normal", "ibp", "eibc-normal", "eibc-ibp")
# The table of a recipe's keys that apply only if `threat` is set.
_WITH_THREAT = "with_threat"
# Keys that some checkpoints of format 1 lack. At 0 or false they change nothing.
_LATER_KEYS = (
    "balance_classes",
    "tether",
    "drop_names",
    "rare_dropout",
    "corrected_words",
    "probe_epochs",
    "steps_per_epoch",
)
# The keys whose values may be paths.
PATH_KEYS = ("data", "synonyms", "threat", "vectors", "encoder", "teacher", "unlabelled")
# A checkpoint records the texts that these keys choose, in place of the keys.
_UNLABELLED_KEYS = ("unlabelled", "max_unlabelled", "max_sentence_words", "mixed_texts")


class Recipe(BaseModel):
    """The keys of every recipe. docs/recipes.md explains them all."""

    model_config = ConfigDict(extra="forbid", frozen=True)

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
        unused = {key for key in _LATER_KEYS if not getattr(self, key, None)}
        return self.model_dump(
            exclude={"data", "synonyms", "threat", "checkpoint_seconds", *unused}
        )

    @property
    def pretrained(self) -> str:
        """Where the word vectors come from."""
        raise NotImplementedError

    def as_student(self) -> "TextCNNRecipe | None":
        """This recipe, if it names a teacher to label more texts for it."""
        return None

    def is_ensemble(self) -> bool:
        return False


class TextCNNRecipe(Recipe):
    """The keys of the TextCNN's four methods: the network, its training, and EIBC."""

    method: Literal["normal", "ibp", "eibc-normal", "eibc-ibp"]
    learning_rate: Positive = 2e-3
    vectors: str = SMALL_ENCODER
    dimensions: Size = 64
    rescale_vectors: bool = True
    missing_vectors: Literal["learn", "unknown"] = "learn"
    vocabulary: Literal["data", "table"] = "data"
    drop_names: bool = False
    corrected_words: Annotated[int, Field(ge=0, le=30_000, strict=True)] | None = None
    punctuation: Annotated[str, Field(pattern=r"^[!?.,;:()\"]*$")] = "!?"
    projection: Size = 96
    widths: Annotated[list[Annotated[int, Field(ge=1, le=16)]], Field(min_length=1)] = [1, 2, 3]
    filters: Size = 96
    hidden: Size = 128
    ensemble: Annotated[int, Field(ge=1, le=8, strict=True)] = 1
    # Accepted for the recipes that set it. Either way a TextCNN trains in float32.
    precision: Literal["auto", "float32"] = "float32"

    bound: Literal["window", "ibp"] = "window"
    ramp: Fraction = 0.4
    beta_start: Fraction = 1.0
    beta_end: Fraction = 1.0
    decay: Literal["decoupled", "l2"] = "decoupled"
    word_dropout: DropRate = 0.0
    rare_dropout: NonNegative = 0.0
    averaging: Fraction = 0.0
    teacher: bool | str = False
    unlabelled: str | list[str] | None = None
    max_unlabelled: Count = 100_000
    max_sentence_words: Count = 30
    mixed_texts: Annotated[int, Field(ge=0, le=10_000_000, strict=True)] = 0
    least_piece: Fraction = 0.3
    gamma: Annotated[float, Field(gt=0, le=1, strict=True)] = 1.0

    alpha: NonNegative | Literal["auto"] = "auto"
    p: Literal[1, 2, "inf"] = 1
    strangers: Count = 8
    eibc_schedule: Literal["words", "texts", "joint"] = "words"
    eibc_steps: Count = 1200
    eibc_words: Count = 512
    eibc_epochs: Count = 20
    eibc_rate: Positive = 0.03
    eibc_decay: NonNegative = 0.0
    eibc_stiffness: NonNegative = 0.0

    @field_validator("p", mode="before")
    @classmethod
    def _spell_infinity(cls, value: Any) -> Any:
        return "inf" if value == float("inf") else value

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
    def _check_teaching(self) -> "TextCNNRecipe":
        if isinstance(self.teacher, str) != bool(self.unlabelled or self.mixed_texts):
            raise ValueError(
                "a teacher (hf:NAME or encoder:NAME) and texts for it to label ('unlabelled' or "
                "'mixed_texts') go together. Give both, or neither."
            )
        return self

    def identity(self) -> dict[str, Any]:
        """`precision` and an `ensemble` of one change nothing, so no checkpoint records them."""
        left_out = {"precision", *_UNLABELLED_KEYS}
        if not self.is_ensemble():
            left_out.add("ensemble")
        return {key: value for key, value in super().identity().items() if key not in left_out}

    @property
    def pretrained(self) -> str:
        return self.vectors

    def as_student(self) -> "TextCNNRecipe | None":
        return self if isinstance(self.teacher, str) else None

    def is_ensemble(self) -> bool:
        return self.ensemble > 1


class SmoothingRecipe(Recipe):
    """The keys that both types of UniT share: the encoder and the DR loss."""

    learning_rate: Positive | Literal["auto"] = "auto"
    encoder: str = "bert-base-uncased"
    pooling: Literal["mean", "first"] = "mean"
    max_length: Annotated[int, Field(ge=4, le=8192, strict=True)] = 256
    precision: Literal["auto", "float32"] = "auto"
    held_out_votes: Count = 300
    steps_per_epoch: Count | None = None
    warmup: Fraction = 0.05
    loss: Literal["dr", "cross-entropy"] = "dr"
    nu: NonNegative = 0.1
    alpha: NonNegative = 0.7
    beta: NonNegative = 1.0
    beta_ramp: Fraction = 0.0
    xi: NonNegative = 0.6

    @property
    def pretrained(self) -> str:
        return self.encoder


class SubstitutionRecipe(SmoothingRecipe):
    """UniT Type I: random substitution of words."""

    method: Literal["unit-substitution"]
    set_size: Annotated[int, Field(ge=1, le=1000, strict=True)] = 100


class GaussianRecipe(SmoothingRecipe):
    """UniT Type II: Gaussian noise on word vectors."""

    method: Literal["unit-gaussian"]
    sigma: Positive = 0.15
    ramp: Fraction = 0.3
    mu: NonNegative = 1.0
    gamma: NonNegative = 1.0
    tether: NonNegative = 0.0
    probe_epochs: Whole = 0
    eibc_steps: Whole = 2000
    eibc_words: Count = 512
    eibc_rate: Positive = 0.01
    eibc_alpha: NonNegative = 1.5
    eibc_stiffness: NonNegative = 2.0


_BY_METHOD: dict[str, type[Recipe]] = {
    **dict.fromkeys(TEXTCNN_METHODS, TextCNNRecipe),
    "unit-substitution": SubstitutionRecipe,
    "unit-gaussian": GaussianRecipe,
}


def shipped_recipes() -> dict[str, Path]:
    """By name. A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / "recipes"
    paths = sorted(folder.rglob("*.toml"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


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
    if not isinstance(method, str) or method not in _BY_METHOD:
        raise InputError(
            f"Recipe {recipe}: 'method' must be one of {', '.join(_BY_METHOD)}. "
            + (nearest(str(method), _BY_METHOD) if method else "Add it, or 'extends'.")
        )
    kind = _BY_METHOD[method]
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
