"""How fast a filter scans texts, beside scikit-learn's character TF-IDF, and how its time grows."""

import argparse
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas

import textattack_certified as tac

from .common import seconds, show
from .filter_recall import character_tfidf

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the folder of a filter")
    parser.add_argument("folder", type=Path, help="with train.jsonl.gz and test.jsonl.gz")
    given = parser.parse_args()
    train = pandas.read_json(given.folder / "train.jsonl.gz", lines=True)
    texts = pandas.read_json(given.folder / "test.jsonl.gz", lines=True).text.tolist()
    tfidf = character_tfidf().fit(train.text, train.label)
    model = tac.load(given.model)
    answers = [model.labels[each] for each in model.predict_proba(texts).argmax(axis=1)]
    ours = seconds(lambda: model.predict_proba(texts), 3)
    theirs = seconds(lambda: tfidf.predict_proba(texts), 3)
    whole = "".join(filter(str.isprintable, " ".join(texts))) * 10
    # Each call gets two texts, since the model remembers its last one.
    pairs = [[whole[:size], whole[1 : size + 1]] for size in (10**6, 10**7)]
    short, long = (seconds(lambda pair=pair: model.predict_proba(pair), 3) / 2 for pair in pairs)
    with TemporaryDirectory() as folder:
        predict = runpy.run_path(str(tac.export(model, out=folder) / "predictor.py"))["predict"]
        agrees = predict(texts) == answers
        exported = seconds(lambda: predict(texts))
    show(
        megabytes=sum(map(len, texts)) / 1e6,
        seconds=ours,
        faster_than_tfidf=theirs / ours,
        seconds_for_10_mb=long,
        ten_times_the_text=long / short,
        export_agrees=agrees,
        export_seconds=exported,
    )
