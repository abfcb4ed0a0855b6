"""`attack`."""

from collections.abc import Sequence
from dataclasses import replace

from ..data.dataset import Dataset
from ..evasion.job import EvasionJob
from ..evasion.question import Question
from ..labels import Label
from ..models.base import Classifier
from ..reporting.collected import Results
from ..runs.job import Job
from ..runs.options import Options
from ..stock.attack_recipes import BAD_CHARACTERS, runnable
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..stock.named import NAMED
from ..support.errors import InputError
from ..threats.evasion.model import EVASION, HIDDEN_CHARACTERS
from ..threats.table import SynonymTable
from .certifiers import threat_for
from .model import ModelLike, classifier_of
from .running import one_command, rows_for, run_job
from .sources import Column, DataSource, LabelMap, PathLike


def attack(
    model: ModelLike,
    data: DataSource,
    *,
    search: str | None = None,
    recipe: str | None = None,
    out: PathLike | None = None,
    sample: int | None = None,
    seed: int = 0,
    shard: str | None = None,
    text_column: Column | Sequence[Column] | None = None,
    pair: str | Sequence[Column] | None = None,
    label_column: Column | None = None,
    label_map: LabelMap | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    labels: Sequence[Label] | None = None,
    flag: Label | None = None,
    threshold: float | None = None,
    normalise: bool = False,
    threat: ThreatSource | None = None,
    synonyms: TableSource | None = None,
    table_format: str | None = None,
    skip_phrases: bool = False,
    max_swaps: int | None = None,
    change: str | None = None,
    budget: int | None = None,
    use: PathLike | None = None,
    use_threshold: float | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
    progress: bool = True,
) -> Results:
    """Search each text for a counterexample.

    Our searches stay inside the threat model. A stock recipe runs as TextAttack builds it, and a
    success of its that lies outside the threat model has the detail `outside_threat`. A text is
    `falsified` only after its counterexample has been replayed through the model. An attack that
    fails proves nothing, and gives `unknown`.

    Args:
        model, data, out, sample, shard, progress: As for `predict`.
        text_column, pair, label_column, label_map, encoding, sheet, labels: As for `predict`.
        flag, threshold, normalise: As for `predict`. Only the texts to flag are then attacked.
        search: `genetic`, `greedy` or, for a TextCNN, `exact` swap words. `evasion` tries the
            tricks that get past filters, alone and combined. That is the default under a threat
            that disguises, and `genetic` under any other.
        recipe: In the place of a search, the name of a TextAttack recipe such as `pwws`.
        seed: Seeds the sample, the search and a smoothed model's votes.
        threat, synonyms, table_format, skip_phrases, max_swaps, change, budget: As for `certify`.
        use: The handle or folder of a Universal Sentence Encoder, to constrain the search by.
        use_threshold: The least similarity to the original that it allows (0.8).
        confidence, votes, max_votes: As for `predict`.

    Returns:
        One record for each text.

    Example:
        >>> swaps = {"good": ["bad"]}
        >>> found = tac.attack("runs/demo/model", ["A good film"], search="greedy", synonyms=swaps)
        >>> found[0].counterexample
        'A bad film'
    """
    if recipe is not None:
        runnable(recipe)
        _refuse_given(
            "a recipe runs as TextAttack builds it",
            search=search,
            max_swaps=max_swaps,
            budget=budget,
            use=use,
            use_threshold=use_threshold,
        )
    choice = ThreatChoice(threat, synonyms, max_swaps, table_format, skip_phrases, encoding, change)
    options = Options(seed, budget=budget, confidence=confidence, votes=votes, max_votes=max_votes)
    question = Question(flag, threshold, normalise)
    with one_command(progress, shard):
        dataset = Dataset(data, text_column, label_column, label_map, encoding, sheet, pair)
        choice.check_encoding([dataset])
        classifier = question.model(classifier_of(model, labels, dataset.is_pair))
        rows = rows_for(classifier, dataset, sample, seed, shard)
        if not choice.is_given:
            choice = replace(choice, threat=_default_threat(classifier, search, recipe))
        chosen = threat_for(classifier, choice, rows.texts)
        if recipe is None and search is None:
            search = EVASION if chosen.disguises else "genetic"
        job: Job
        if search == EVASION:
            _refuse_given("this search takes no constraint", use=use, use_threshold=use_threshold)
            job = EvasionJob(classifier, chosen, options)
        else:
            from ..attacks.job import (
                AttackJob,  # It starts TextAttack, so bad input is refused first.
            )

            job = AttackJob(
                classifier,
                chosen,
                options,
                search=search,
                recipe=recipe,
                use=use,
                use_threshold=use_threshold,
            )
        return run_job(question.job(job, classifier, options), rows, out)


def _refuse_given(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} does not apply here: {reason}. Leave it out.")


def _default_threat(
    model: Classifier, search: str | None, recipe: str | None
) -> ThreatSource | None:
    """None leaves it to the model. One from elsewhere would then download a table."""
    if search == EVASION:
        return None if model.threat.disguises else EVASION
    if recipe is None or not model.external or model.inner_threat is not None:
        return None
    if recipe == BAD_CHARACTERS:
        return HIDDEN_CHARACTERS
    return recipe if recipe in NAMED else SynonymTable("none", {})
