"""`attack`."""

from collections.abc import Sequence
from typing import Any

from ..data.reader import Dataset
from ..labels import Label
from ..models.base import Classifier
from ..reporting.collected import Results
from ..support.errors import InputError
from ..threat.named import NAMED
from ..threat.stock import runnable
from ..threat.table import SynonymTable
from .inputs import PathLike, check_encoding, classifier_of, rows_for, threat_for
from .running import run_job


def attack(
    model: Any,
    data: Any,
    *,
    search: str | None = None,
    recipe: str | None = None,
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
    budget: int | None = None,
    float64: bool = False,
    use: PathLike | None = None,
    use_threshold: float | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
) -> Results:
    """Search each text for a counterexample with TextAttack.

    Our searches stay inside the threat model. A stock recipe runs as TextAttack builds it, and a
    success of its that lies outside the threat model has the detail `outside_threat`. A text is
    `falsified` only after its counterexample has been replayed through the model. An attack that
    fails proves nothing, and gives `unknown`.

    Args:
        model, data, out, sample, shard: As for `predict`.
        text_column, label_column, label_map, encoding, sheet, labels: As for `predict`.
        search: `genetic`, the default, `greedy` or, for a TextCNN, `exact`.
        recipe: In the place of a search, the name of a TextAttack recipe such as `pwws`.
        seed: Seeds the sample, the search and a smoothed model's votes.
        threat, synonyms, table_format, skip_phrases, max_swaps, budget: As for `certify`.
        use: The handle or folder of a Universal Sentence Encoder, to constrain the search by.
        use_threshold: The least similarity to the original that it allows (0.8).
        float64, confidence, votes, max_votes: As for `predict`.

    Returns:
        One record for each text.

    Example:
        >>> swaps = {"good": ["bad"]}
        >>> found = tac.attack("runs/demo/model", ["A good film"], search="greedy", synonyms=swaps)
        >>> found[0].counterexample
        'A bad film'
    """
    if recipe is not None:
        _check_recipe(
            recipe,
            search=search,
            max_swaps=max_swaps,
            budget=budget,
            use=use,
            use_threshold=use_threshold,
        )
    dataset = Dataset(data, text_column, label_column, label_map, encoding, sheet)
    check_encoding(encoding, [dataset], threat, synonyms)
    classifier = classifier_of(model, labels)
    rows = rows_for(classifier, dataset, sample, seed, shard)
    table_options = {
        "table_format": table_format,
        "skip_phrases": skip_phrases,
        "encoding": encoding,
    }
    if recipe is not None and threat is None and synonyms is None and _lacks_threat(classifier):
        threat = recipe if recipe in NAMED else SynonymTable("none", {})
    threat = threat_for(classifier, synonyms, max_swaps, rows.texts, threat, **table_options)

    from ..attacks.job import AttackJob  # It starts TextAttack, so bad input is refused first.

    job = AttackJob(
        classifier,
        threat,
        search="genetic" if search is None else search,
        recipe=recipe,
        seed=seed,
        budget=budget,
        use=use,
        use_threshold=use_threshold,
        float64=float64,
        confidence=confidence,
        votes=votes,
        max_votes=max_votes,
    )
    return run_job(job, rows, out)


def _check_recipe(recipe: str, **options_of_searches: Any) -> None:
    runnable(recipe)
    for name, value in options_of_searches.items():
        if value is not None:
            flag = "--" + name.replace("_", "-")
            raise InputError(
                f"{flag} does not apply here: a recipe runs as TextAttack builds it. Leave it out."
            )


def _lacks_threat(model: Classifier) -> bool:
    """A model from elsewhere falls back on a table, which a recipe has no reason to download."""
    return model.external and isinstance(model.default_synonyms, str)
