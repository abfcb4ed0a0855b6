"""Telling the user of a recipe's key that they set, and that changes nothing."""

from collections.abc import Callable, Collection, Iterator

from ..config import GaussianRecipe, Recipe, SmoothingRecipe, SubstitutionRecipe, TextCNNRecipe
from ..smoothing.limits import typists
from ..support.console import note
from ..threat.model import ThreatModel

# Whether some keys are used, those keys, and when they would be.
_Use = tuple[object, str, str]
_EIBC_KEYS = "alpha strangers eibc_schedule eibc_rate eibc_decay eibc_stiffness"


def note_unused_keys(recipe: Recipe, given: Collection[str], threat: ThreatModel) -> None:
    """These are not refused, so that one list of settings can serve a comparison of methods."""
    uses: list[_Use] = [
        (recipe.held_out, "max_held_out held_out_votes", "held_out is above 0"),
        (recipe.threat is None, "synonyms", "there is no threat"),
        (threat.max_swaps == recipe.max_swaps, "max_swaps", "it is under the threat's own cap"),
        *_USES[type(recipe)](recipe, threat),
    ]
    for is_used, keys, when in uses:
        if not is_used and (unused := [key for key in keys.split() if key in given]):
            note(f"Not using {', '.join(unused)}: that applies only if {when}.")


def _textcnn_uses(recipe: TextCNNRecipe, threat: ThreatModel) -> Iterator[_Use]:
    is_random = recipe.vectors == "random"
    yield is_random, "dimensions", 'the vectors are "random"'
    yield not is_random, "rescale_vectors missing_vectors", 'the vectors are not "random"'
    has_typos = bool(typists(threat))
    yield has_typos, "corrected_words", "the threat has typos"
    yield not has_typos or recipe.corrected_words == 0, "vocabulary", "no typos are corrected"
    yield threat.table.synonyms, "gamma", "the threat has a table"
    yield recipe.weight_decay, "decay", "weight_decay is above 0"
    yield "ibp" in recipe.method, "beta_start beta_end", "the method has IBP"
    yield recipe.ramp, "beta_start", "ramp is above 0"
    yield recipe.teacher is True, "least_piece", "teacher is true"
    yield recipe.unlabelled, "max_unlabelled max_sentence_words", "unlabelled is set"
    schedule = recipe.eibc_schedule if "eibc" in recipe.method else None
    yield schedule, _EIBC_KEYS, "the method has EIBC"
    yield schedule == "words", "eibc_steps eibc_words", 'EIBC runs on the schedule "words"'
    yield schedule == "texts", "eibc_epochs", 'EIBC runs on the schedule "texts"'


def _smoothing_uses(recipe: SmoothingRecipe, threat: ThreatModel) -> Iterator[_Use]:
    yield recipe.loss == "dr", "nu alpha beta beta_ramp xi", 'the loss is "dr"'


def _gaussian_uses(recipe: GaussianRecipe, threat: ThreatModel) -> Iterator[_Use]:
    yield from _smoothing_uses(recipe, threat)
    yield recipe.gamma, "mu", "gamma is above 0"
    keys = "eibc_words eibc_rate eibc_alpha eibc_stiffness"
    yield recipe.eibc_steps, keys, "eibc_steps is above 0"


_USES: dict[type[Recipe], Callable[..., Iterator[_Use]]] = {
    TextCNNRecipe: _textcnn_uses,
    SubstitutionRecipe: _smoothing_uses,
    GaussianRecipe: _gaussian_uses,
}
