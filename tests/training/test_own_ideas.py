"""A researcher's own idea, with the public names alone."""

import numpy as np
import pytest
import torch

import textattack_certified as tac

QUICK = {"epochs": 2, "progress": False}


def test_a_threat_gives_words_candidates_and_neighbours():
    threat = tac.threat({"good": ["fine", "nice", "rare"], "fine": ["good"]})
    assert threat.words("Good, isn't it?") == ["Good", "isn't", "it"]
    assert threat.candidates("GOOD") == ["FINE", "NICE", "RARE"]
    rows, mask = threat.neighbours(["nice", "Good", "fine", "good"])
    assert [row[own].tolist() for row, own in zip(rows, mask, strict=True)] == [
        [],
        [0, 2],
        [3],
        [0, 2],
    ]
    assert (rows == torch.arange(4)[:, None])[~mask].all()
    assert tac.threat("typos").neighbours(["cat", "cart", "dog"])[1].sum(1).tolist() == [1, 1, 0]
    with pytest.raises(tac.InputError, match="order of their rows"):
        threat.neighbours({"good": 1, "fine": 0})
    with pytest.raises(tac.InputError, match="disguises"):
        tac.threat("evasion")


def test_a_threat_can_be_passed_on(robust):
    named, held = (
        tac.certify(robust, "demo:test", sample=10, **threat).summary["threat_model"]
        for threat in (
            {"threat": "typos", "max_swaps": 1},
            {"threat": tac.threat("typos", max_swaps=1)},
        )
    )
    assert named == held


def test_embeddings_from_a_plain_loop_certify_more(fragile, tmp_path):
    words = list(tac.load(fragile).vectors())
    rows, mask = tac.threat("starter").neighbours(words)
    torch.manual_seed(0)
    start = torch.randn(len(words), 16)
    embedding = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([embedding], lr=0.05)
    loss = tac.EIBCLoss(alpha=10, p=1)
    for _ in range(150):
        strangers = embedding[torch.randint(len(words), (len(words), 3))]
        optimiser.zero_grad()
        loss(embedding, embedding[rows], strangers, mask).backward()
        optimiser.step()

    certified = {}
    for name, matrix in (("start", start), ("trained", embedding)):
        vectors = dict(zip(words, matrix, strict=True))
        model = tac.train(
            "ibp", data="demo:train", synonyms="starter", vectors=vectors, out=tmp_path / name
        )
        stored = model.vectors()
        assert all(np.array_equal(stored[word], vectors[word].detach()) for word in stored)
        certified[name] = tac.certify(model, "demo:test", bound="ibp").certified_accuracy
    assert certified["trained"] > certified["start"] + 0.2


@pytest.mark.parametrize("settings", [{}, {"method": "normal", "embedding_rate": 0.05}], ids=str)
def test_an_extra_loss_moves_the_vectors_that_it_names(settings, tmp_path):
    def to_the_origin(vectors, words):
        return 100 * vectors[words.index("good")].abs().sum()

    plain, pulled = (
        tac.train("demo", out=tmp_path / str(n), extra_loss=loss, **QUICK, **settings)
        for n, loss in enumerate((None, to_the_origin))
    )
    assert np.abs(pulled.vectors()["good"]).sum() < 0.7 * np.abs(plain.vectors()["good"]).sum()
    report = tac.Report(*(tac.certify(model, "demo:test") for model in (plain, pulled)))
    assert [row["method"].endswith("+ extra_loss") for row in report.by_data] == [False, True]
    with pytest.raises(tac.InputError, match="overwrite"):
        tac.train("demo", out=tmp_path / "1", **QUICK, **settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra_loss": lambda vectors, words: 1.0}, "must return a torch scalar"),
        ({"extra_loss": lambda vectors, words: vectors}, "must return a torch scalar"),
        ({"extra_loss": lambda vectors, words: vectors.sum() * np.nan}, "diverged"),
        ({"extra_loss": "mine"}, "takes a function"),
        ({"extra_loss": print, "method": "ibp", "embedding_rate": 0}, "embedding is trained"),
        ({"vectors": {"good": [1, 2], "bad": [1]}}, "'bad' is not followed by 2"),
        ({"vectors": {"good": [np.nan]}}, "finite"),
        ({"vectors": {0: [1.0]}}, "must map words"),
        ({"vectors": {"zzzz": [1.0]}}, "none of the data's words"),
    ],
)
def test_bad_additions(options, message, tmp_path):
    with pytest.raises(tac.InputError, match=message):
        tac.train("demo", out=tmp_path, **QUICK, **options)


def test_only_a_textcnn_has_vectors(spam_filter):
    with pytest.raises(tac.InputError, match="Only a TextCNN"):
        tac.load(spam_filter).vectors()
