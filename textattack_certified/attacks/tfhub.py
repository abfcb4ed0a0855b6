"""TextAttack's Universal Sentence Encoder constraint, from any Hub handle or local folder."""

from typing import Any

from textattack.constraints.semantics.sentence_encoders import UniversalSentenceEncoder

from ..support.errors import InputError, brief

DEFAULT_THRESHOLD = 0.8


def sentence_constraint(handle: str, threshold: float) -> Any:
    """Keeps the texts whose angular similarity to the original is at least `threshold`."""
    if not 0 <= threshold <= 1:
        raise InputError(f"--use-threshold is a similarity from 0 to 1, and not {threshold}.")
    try:
        import tensorflow_hub
    except ImportError as error:
        raise InputError(
            f"--use needs TensorFlow Hub ({brief(error)}). "
            'In the project\'s folder, run: pip install ".[tfhub]"'
        ) from None
    constraint = UniversalSentenceEncoder(threshold=threshold)
    constraint._tfhub_url = handle  # Where a pickled copy loads it from.
    try:
        constraint.model = tensorflow_hub.load(handle)
        constraint.encode(["a test"])
    except Exception as error:  # TensorFlow raises many unrelated types.
        raise InputError(
            f"Could not load a sentence encoder from {handle} ({brief(error)}). Give a TensorFlow "
            "Hub handle, or a local SavedModel folder, which needs no download."
        ) from None
    return constraint
