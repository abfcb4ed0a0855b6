"""What a certificate costs on small data: `eibc-ibp` untuned, beside `normal` and TF-IDF."""

import tempfile

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import textattack_certified as tac

from .common import show

TEST_ROWS = 5000


def main() -> None:
    for name in ("yelp", "agnews"):
        for rows in (1000, 10_000):
            figures = {}
            for recipe in ("eibc-ibp", "normal"):
                with tempfile.TemporaryDirectory() as folder:
                    model = tac.train(
                        recipe, out=folder, data=f"{name}:train", sample=rows, synonyms="jia2019"
                    )
                test = tac.certify(model, f"{name}:test", sample=TEST_ROWS)
                figures[recipe] = {
                    "clean": test.clean_accuracy,
                    "certified": test.certified_accuracy,
                }
            train, held = (
                tac.predict(model, f"{name}:train", sample=rows).to_pandas(),
                test.to_pandas(),
            )
            linear = make_pipeline(
                TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10)
            )
            tfidf = linear.fit(train["text"], train["label"]).score(held["text"], held["label"])
            show(data=name, rows=rows, tfidf_clean=tfidf, **figures)


if __name__ == "__main__":
    main()
