"""How far float32 margins lie from float64 ones, beside the tolerance that must cover them."""

import argparse

import numpy as np

import textattack_certified as tac
from textattack_certified.models.lexicon import Lexicon
from textattack_certified.models.storage import load_model

from .common import show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--sample", type=int, default=2000)
    arguments = parser.parse_args()

    model = load_model(arguments.model)
    records = tac.predict(tac.Model(model), arguments.data, sample=arguments.sample)
    tokens = [model.tokens(record.text) for record in records]
    exact, batch = (
        model.logits(tokens, float64=True),
        Lexicon(model.vocabulary, model.threat).batch(tokens),
    )
    errors, classes = [2 * np.abs(model.logits(tokens) - exact).max()], exact.argmax(1)
    for bound in ("ibp", "window"):
        single, double = (e.margins(batch, classes, bound) for e in (model.float32, model.float64))
        errors.append(np.abs(single - double).max())
    largest, tolerance = float(max(errors)), model.weights.float32_tolerance
    show(
        largest_error=largest,
        tolerance=tolerance,
        safety_factor=tolerance / largest,
        recomputed_share=float((np.abs(double) <= tolerance).mean()),
        float64_allowance=model.weights.allowance,
    )


if __name__ == "__main__":
    main()
