"""Hugging Face sequence classifiers: as files, as a model with its tokenizer, or as a pipeline."""
