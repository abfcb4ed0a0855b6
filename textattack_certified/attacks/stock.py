"""TextAttack's own recipes, built as its command builds them."""

from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pydoc import locate
from typing import Any
from unittest.mock import patch

from textattack import Attack
from textattack.attack_args import ATTACK_RECIPE_NAMES
from textattack.shared import AttackedText

from ..models.base import Classifier
from ..stock import attack_recipes as stock
from ..stock import stop_words
from ..support.errors import InputError, brief
from ..support.files import fingerprint
from ..synonyms.sources import counter_fitted_embedding
from ..threats import wordnet
from .bad_characters import BadCharacters
from .wrapper import Wrapper

# Sentence encoders pass over a text of fewer than 15 words.
_TRIAL_TEXT = (
    "John saw a good film in Paris, and thought that the plot was fine although the acting was bad."
)


def _check_tensorflow() -> None:
    if find_spec("tensorflow_hub") is None:
        raise InputError(
            'It needs TensorFlow. In the project\'s folder, run: pip install ".[tfhub]"'
        )


# Each raises an `InputError` with its own remedy. TextAttack fetches whatever else a recipe needs.
_CHECKS: dict[str, Callable[[], Any]] = {
    stock.STOP_WORDS: stop_words.english,
    stock.WORDNET: wordnet.installed_fingerprint,
    stock.SENTENCE_ENCODER: _check_tensorflow,
    stock.GOOGLE_MODEL: _check_tensorflow,
    stock.VECTORS: counter_fitted_embedding,
}


def stock_attack(name: str, model: Classifier) -> Attack:
    """The recipe `name` against `model`, with all that it needs loaded, or an `InputError`."""
    needs = stock.runnable(name).needs
    if name == stock.BAD_CHARACTERS:
        return BadCharacters(Wrapper(model))
    if name == "a2t" and type(model).gradient is Classifier.gradient:
        raise InputError(
            f"a2t ranks words by the model's gradient, which a {model.kind} model does not give. "
            "Choose another recipe."
        )
    listed = f"The recipe {name} needs: {'; '.join(needs)}."
    try:
        for need, check in _CHECKS.items():
            if need in needs:
                check()
    except InputError as error:
        raise InputError(f"{listed}\n{error}") from None
    recipe: Any = locate(ATTACK_RECIPE_NAMES[name])
    try:
        # `WordSwapWordNet` asks NLTK's server for other languages, even when it wants English.
        with patch("nltk.download"):
            attack = recipe.build(Wrapper(model))
        # Some parts load their models on first use. A missing one must stop the run, not each text.
        trial = AttackedText(_TRIAL_TEXT)
        attack.get_transformations(trial, original_text=trial, indices_to_modify=[0, 3, 4])
    except Exception as error:  # Downloads fail with many unrelated types.
        raise InputError(
            f"TextAttack could not build {name} ({brief(error)}). {listed} Fetch what is missing, "
            "or copy TextAttack's and Hugging Face's caches from a machine that has run it."
        ) from None
    attack.clear_cache()
    return attack


def describe_attack(attack: Attack) -> dict[str, Any]:
    """The parts of an attack with their settings, for a summary."""
    swaps = getattr(attack.transformation, "transformations", [attack.transformation])
    constraints = attack.pre_transformation_constraints + attack.constraints
    return {
        "textattack": version("textattack"),
        "search_method": _described(attack.search_method),
        "transformations": list(map(_described, swaps)),
        "constraints": list(map(_described, constraints)),
    }


def _described(part: Any) -> dict[str, Any]:
    described = {"class": type(part).__name__}
    for key, value in vars(part).items():
        if key == "stopwords":
            described[key] = f"{len(value)} words, {fingerprint(sorted(value))}"
        elif not key.startswith("_") and type(value) in (bool, int, float, str):
            described[key] = value
    return described
