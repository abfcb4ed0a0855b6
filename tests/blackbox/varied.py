"""A tiny Hugging Face classifier whose answers depend on every word, and some texts for it."""

import random

import torch
import transformers

from ..toys import tiny_encoder

NAMES = ["entailment", "neutral", "contradiction"]
TABLE = {"good": ["fine", "great"], "bad": ["dull"], "film": ["story", "plot"], "plot": ["cast"]}
_WORDS = ["good", "bad", "film", "plot", "the", "Good", "was", "very"]


def texts(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(_WORDS, k=rng.randint(2, 4))) + "." for _ in range(count)]


def varied_classifier(folder):
    """Its tokenizer marks the second text of a pair, as BERT's does."""
    tiny_encoder(folder, "bert", classes=3)
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, model_input_names=inputs)
    config = transformers.AutoConfig.from_pretrained(folder, initializer_range=0.25)
    config.id2label = dict(enumerate(NAMES))
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    with torch.no_grad():  # So that every class occurs.
        batch = tokenizer(texts(50, 0), texts(50, 1), padding=True, return_tensors="pt")
        model.classifier.bias -= model(**batch).logits.mean(dim=0)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer
