"""The Universal Sentence Encoder constraint, on a small SavedModel."""

import sys
from importlib.util import find_spec

import pytest

import textattack_certified as tac

HAS_HUB = find_spec("tensorflow_hub") is not None


@pytest.mark.skipif(not HAS_HUB, reason="needs the tfhub extra: make test-tfhub")
def test_the_constraint_forbids_distant_texts(fragile, tmp_path, textattack):
    import tensorflow as tf

    class BagOfWords(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def __call__(self, texts):
            buckets = tf.strings.to_hash_bucket_fast(tf.strings.split(texts), 256)
            return tf.reduce_sum(tf.one_hot(buckets.to_tensor(-1), 256), axis=1)

    tf.saved_model.save(BagOfWords(), str(tmp_path))
    texts = ["the film is great", "the plot is awful", "what a lovely story", "a dull show"]
    for search in ("greedy", "genetic"):
        free = tac.attack(fragile, texts, search=search)
        loose, strict = (
            tac.attack(fragile, texts[:count], search=search, use=tmp_path, use_threshold=threshold)
            for threshold, count in ((0.1, 4), (0.95, 1))
        )
        assert free.attack_accuracy == loose.attack_accuracy < strict.attack_accuracy == 1
    with pytest.raises(tac.InputError, match="Could not load a sentence encoder"):
        tac.attack(fragile, texts, use=tmp_path / "absent")


def test_without_the_extra_the_message_names_it(fragile, cli, textattack, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_hub", None)
    options = ["--data", "demo:test", "--label-column", "none", "--use", "folder"]
    assert ".[tfhub]" in cli("attack", fragile, *options, status=2).stderr
