"""`predict`."""

from collections.abc import Sequence

from ..data.dataset import Dataset
from ..evasion.question import Question
from ..labels import Label
from ..reporting.collected import Results
from ..runs.jobs import predictor
from ..runs.options import Options
from ..stock.choice import ThreatChoice
from .model import ModelLike, classifier_of
from .running import one_command, rows_for, run_job
from .sources import Column, DataSource, LabelMap, PathLike


def predict(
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
    confidence: float | None = None,
    votes: int | None = None,
    max_votes: int | None = None,
    progress: bool = True,
) -> Results:
    """Classify texts. A text's answer depends neither on the other texts nor on the threads.

    Args:
        model: A `Model`, anything that `load` takes, a `transformers` pipeline, a pair (model,
            tokenizer), a TextAttack `ModelWrapper`, a fitted scikit-learn pipeline, or a function
            from a list of texts to scores: rows in the classes' order, or dictionaries by class.
        data: A file, a folder or a name such as `imdb:test`; or a list of texts or of (text,
            label) pairs, a pandas frame, or a `datasets` or TextAttack data set.
        out: The folder for the results. The same call resumes there if it was cut short.
        sample: Use a random sample of this many rows, which is the same in every command.
        seed: Seeds the sample and a smoothed model's votes.
        shard: `"I/N"` does only the I-th of N equal parts.
        text_column: The texts' column, by name or by number from 1. Several are joined.
        pair: The two columns of a pair of texts, such as `"premise,hypothesis"`. A TextAttack data
            set with two inputs, or a list of ((first, second), label), needs no such keyword.
        label_column: The labels' column, or `"none"` to ignore labels.
        label_map: Renames the data's labels: a dictionary, or `"FROM=TO,FROM=TO"`.
        encoding: The code page, such as `cp1252`, of any data or table that is not Unicode.
        sheet: The sheet of a workbook, by name or by number from 1.
        labels: Names for the classes of a model that has none, in the order of its scores.
        flag: The class to catch, which a filter remembers. The summary then has recall and false
            alarms. Of a multi-label model, this one label is asked about.
        threshold: Flag a text if that class has at least this probability, and not only if it wins.
        normalise: The model is `normalise`, and then the model given.
        confidence: Smoothing: the chance that each answer is the infinite vote's (0.999).
        votes: Smoothing: draw this many votes, and not only as many as are needed.
        max_votes: Smoothing: where drawing as many as are needed gives up (9,000).
        progress: False turns off progress bars, and the lines that stand for them in a log.

    Returns:
        One record for each text, without a verdict.

    Example:
        >>> results = tac.predict("runs/demo/model", ["A good film", "A bad film"])
        >>> [record.prediction for record in results]
        ['positive', 'negative']
    """
    options = Options(seed, confidence=confidence, votes=votes, max_votes=max_votes)
    question = Question(flag, threshold, normalise)
    with one_command(progress, shard):
        dataset = Dataset(data, text_column, label_column, label_map, encoding, sheet, pair)
        ThreatChoice(encoding=encoding).check_encoding([dataset])
        classifier = question.model(classifier_of(model, labels, dataset.is_pair))
        rows = rows_for(classifier, dataset, sample, seed, shard)
        job = question.job(predictor(classifier, options), classifier, options)
        return run_job(job, rows, out)
