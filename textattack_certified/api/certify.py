"""`certify`."""

from collections.abc import Sequence
from typing import Any

from ..data.reader import Dataset
from ..labels import Label
from ..reporting.collected import Results
from ..reporting.gate import Gate
from .inputs import (
    PathLike,
    bound_for,
    certifier_for,
    check_encoding,
    classifier_of,
    rows_for,
    threat_for,
)
from .running import run_job


def certify(
    model: Any,
    data: Any,
    *,
    out: PathLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    shard: str | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    label_map: Any = None,
    encoding: str | None = None,
    sheet: str | None = None,
    labels: Sequence[Label] | None = None,
    threat: Any = None,
    synonyms: Any = None,
    table_format: str | None = None,
    skip_phrases: bool = False,
    max_swaps: int | None = None,
    bound: str | None = None,
    fewest: bool = False,
    budget: int | None = None,
    float64: bool = False,
    device: str | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
    min_certified: float | None = None,
    min_class_certified: float | None = None,
) -> Results:
    """Prove each text robust, or find the swaps that break it.

    A text is `certified` only if no combination of the threat model's swaps changes the
    prediction. For a TextCNN that is a proof, which `check` can derive again. For a smoothed model
    it holds for each text at `confidence`. A model from elsewhere is asked about every string
    with `bound="exhaustive"`, which is a proof about that model as it ran. With
    `bound="smoothing"` the certificates are about its vote, as after `smooth`. Any doubt gives
    `unknown`.

    Args:
        model, data, out, sample, seed, shard: As for `predict`.
        text_column, label_column, label_map, encoding, sheet, labels: As for `predict`.
        threat: Another threat than the model's: a stock recipe such as `pwws` or `deepwordbug`,
            `wordnet`, `typos`, `inner-typos`, a table, or a TextAttack `Attack`. With several, in
            a list or joined by commas, a text is certified only if it survives each.
        synonyms: Another table than the model's: a name such as `jia2019`, a file, a dictionary
            from words to their synonyms, or a TextAttack transformation.
        table_format: The layout of that file, where it could be read in two ways.
        skip_phrases: Leave out, and count, the file's synonyms that are not one word.
        max_swaps: Allow at most this many swaps in a text.
        bound: `exhaustive`, with `max_swaps`, for any deterministic model. A TextCNN also takes
            `ibp`, `window` or `exact`, its default, each of which proves more than the last.
            A model from elsewhere needs `exhaustive`, `smoothing` or `fewest`.
        fewest: Give each correct text `safe_swaps`, the largest cap proved, and `breaking_swaps`,
            those of the smallest counterexample found.
        budget: What a search may spend on a text: nodes for `exact` (2,000), and strings for
            `exhaustive` (100,000).
        float64: Accepted and without effect: a TextCNN always runs in float64.
        device: A torch device for a TextCNN's bounds, or to move the model to for `exhaustive`.
        confidence: Smoothing: the chance that each certificate is true (0.999).
        votes, max_votes: As for `predict`.
        min_certified: Raise `GateError` if less than this fraction of the labelled texts is
            certified, and `InputError` if no text has a label. The results are written first.
        min_class_certified: The same, for the class with the lowest certified accuracy.

    Returns:
        One record for each text, with its verdict and the evidence for it.

    Example:
        >>> texts = [("A good film", "positive"), ("A good film", "negative")]
        >>> [record.verdict for record in tac.certify("runs/demo/model", texts)]
        ['certified', 'misclassified']
        >>> def scores(texts):
        ...     return [[0, 1] if "good" in text else [1, 0] for text in texts]
        >>> swaps = {"good": ["fine"]}
        >>> found = tac.certify(scores, ["good plot, good cast"], synonyms=swaps, fewest=True)
        >>> found[0].details["safe_swaps"], found[0].counterexample
        (1, 'fine plot, fine cast')
    """
    gate = Gate(min_certified, min_class_certified)
    dataset = Dataset(data, text_column, label_column, label_map, encoding, sheet)
    check_encoding(encoding, [dataset], threat, synonyms)
    classifier = classifier_of(model, labels)
    rows = rows_for(classifier, dataset, sample, seed, shard)
    bound = bound_for(classifier, bound, fewest)
    table_options = {
        "table_format": table_format,
        "skip_phrases": skip_phrases,
        "encoding": encoding,
    }
    threat = threat_for(classifier, synonyms, max_swaps, rows.texts, threat, **table_options)
    options = {"bound": bound, "budget": budget, "float64": float64, "device": device}
    voting = {"confidence": confidence, "votes": votes, "max_votes": max_votes}
    job = certifier_for(classifier, threat, seed, fewest=fewest, **options, **voting)
    return gate.passed(run_job(job, rows, out, gated=gate.is_set))
