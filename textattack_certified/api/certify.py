"""`certify`."""

from collections.abc import Sequence

from ..data.dataset import Dataset
from ..evasion.question import Question
from ..labels import Label
from ..reporting.collected import Results
from ..reporting.gate import Gate
from ..runs.options import Options
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from .certifiers import certifier_for
from .model import ModelLike, classifier_of
from .running import one_command, rows_for, run_job
from .sources import Column, DataSource, LabelMap, PathLike


def certify(
    model: ModelLike,
    data: DataSource,
    *,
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
    bound: str | None = None,
    fewest: bool = False,
    budget: int | None = None,
    device: str | None = None,
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
    min_certified: float | None = None,
    min_class_certified: float | None = None,
    min_recall: float | None = None,
    max_false_alarms: float | None = None,
    progress: bool = True,
) -> Results:
    """Prove each text robust, or find the changes that break it.

    A text is `certified` only if no combination of the threat model's changes alters the
    prediction. For a TextCNN or a filter that is a proof, which `check` can derive again. For a
    smoothed model it holds for each text at `confidence`. A model from elsewhere is asked about
    every string with `bound="exhaustive"`, which is a proof about that model as it ran. With
    `bound="smoothing"` the certificates are about its vote, as after `smooth`. Any doubt gives
    `unknown`.

    Args:
        model, data, out, sample, seed, shard, progress: As for `predict`.
        text_column, pair, label_column, label_map, encoding, sheet, labels: As for `predict`.
        flag, threshold: As for `predict`. Only the texts to flag then have an attacker.
        normalise: As for `predict`. The threat is then `hidden-characters`, unless you give one.
        threat: Another threat than the model's: a stock recipe such as `pwws` or `deepwordbug`,
            `wordnet`, `typos`, `inner-typos`, a table, a TextAttack `Attack`, `hidden-characters`,
            `evasion`, or `evasion+` and any of those word changes or `edits-K`. With several, in
            a list or joined by commas, a text is certified only if it survives each.
        synonyms: Another table than the model's: a name such as `jia2019`, a file, a dictionary
            from words to their synonyms, or a TextAttack transformation.
        table_format: The layout of that file, where it could be read in two ways.
        skip_phrases: Leave out, and count, the file's synonyms that are not one word.
        max_swaps: Allow at most this many swaps in a text.
        change: Which text of a pair may change: `first`, `second` (the default) or `both`.
        bound: `exhaustive`, with `max_swaps`, for any deterministic model. A TextCNN also takes
            `ibp`, `window` or `exact`, its default, each of which proves more than the last.
            A model from elsewhere needs `exhaustive`, `smoothing` or `fewest`.
        fewest: Give each correct text `safe_swaps`, the largest cap proved, and `breaking_swaps`,
            those of the smallest counterexample found.
        budget: What a search may spend on a text: nodes for `exact` (2,000), and strings for
            `exhaustive` (100,000).
        device: The torch device for a TextCNN's bounds, a smoothed model's votes or an audit.
        confidence: Smoothing: the chance that each certificate is true (0.999).
        votes, max_votes: As for `predict`.
        min_certified: Raise `GateError` if less than this fraction of the labelled texts is
            certified, and `InputError` if no text has a label. The results are written first.
        min_class_certified: The same, for the class with the lowest certified accuracy.
        min_recall: With a class to flag, the same for the certified share of that class's texts.
        max_false_alarms: The same, if more than this fraction of the harmless texts is flagged.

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
    gate = Gate(min_certified, min_class_certified, min_recall, max_false_alarms)
    choice = ThreatChoice(threat, synonyms, max_swaps, table_format, skip_phrases, encoding, change)
    options = Options(seed, bound, fewest, budget, device, confidence, votes, max_votes)
    question = Question(flag, threshold, normalise)
    with one_command(progress, shard):
        dataset = Dataset(data, text_column, label_column, label_map, encoding, sheet, pair)
        choice.check_encoding([dataset])
        classifier = question.model(classifier_of(model, labels, dataset.is_pair))
        gate.check_fits(question.flag_in(classifier) is not None)
        rows = rows_for(classifier, dataset, sample, seed, shard)
        job = certifier_for(classifier, question, choice, options, rows.texts)
        return gate.passed(run_job(job, rows, out, gated=gate.is_set))
