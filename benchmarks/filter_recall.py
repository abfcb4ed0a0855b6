"""A filter's certified recall on a data set's test split, beside a character TF-IDF model.

Both get their threshold for 1% false alarms from cross-validation on the training rows.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import textattack_certified as tac

from .common import COMMAND, show, whole_command

LENGTHS = [0, 200, 1000, 4000, np.inf]


def character_tfidf() -> Any:
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    return make_pipeline(vectors, LogisticRegression(C=30, max_iter=1000))


def false_alarms_by_length(*runs: tac.Results) -> dict[str, str]:
    frame = pandas.concat([results.to_pandas() for results in runs]).query("label == 0")
    groups = frame.groupby(pandas.cut(frame.text.str.len(), LENGTHS), observed=True).prediction
    return {str(span): f"{each.mean():.2%} of {len(each) // len(runs)}" for span, each in groups}


def ours(train: Path, test: Path, threat: str, seeds: int) -> None:
    runs, usages = [], []
    for seed in range(seeds):
        with TemporaryDirectory() as folder:
            options = "--flag", 1, "--threat", threat, "--seed", seed, "--no-progress"
            command = "train", "filter", "--data", train, *options, "--out", folder
            usages.append(whole_command(*COMMAND, *command))
            runs.append(tac.certify(folder, test, progress=False))
    keys = ("recall", "certified_recall", "false_alarms")
    show(
        threat=threat,
        **{key: fmean(each.summary["filter"][key] for each in runs) for key in keys},
        each_seed=[round(each.summary["filter"]["certified_recall"], 4) for each in runs],
        by_length=false_alarms_by_length(*runs),
        training_seconds=max(each.seconds for each in usages),
        training_mb=max(each.peak_mb for each in usages),
    )


def baseline(train: Path, test: Path, sample: int | None) -> None:
    rows = pandas.read_json(train, lines=True)
    scores = cross_val_predict(character_tfidf(), rows.text, rows.label, method="predict_proba")
    asked = {"flag": 1, "threshold": np.quantile(scores[rows.label == 0, 1], 0.99)}
    model = character_tfidf().fit(rows.text, rows.label)
    clean = tac.predict(model, test, progress=False, **asked)
    show(model="TF-IDF", **clean.summary["filter"], by_length=false_alarms_by_length(clean))
    attacked = tac.attack(model, test, search="evasion", sample=sample, progress=False, **asked)
    show(model="TF-IDF", **attacked.summary["filter"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with train.jsonl.gz and test.jsonl.gz; 1 is bad")
    parser.add_argument("threats", nargs="*", default=["evasion"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--attacked", type=int, help="attack TF-IDF on a sample of this size")
    given = parser.parse_args()
    splits = given.folder / "train.jsonl.gz", given.folder / "test.jsonl.gz"
    for name in given.threats:
        ours(*splits, name, given.seeds)
    baseline(*splits, given.attacked)
