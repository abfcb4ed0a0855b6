"""Readers for labelled texts and for word vectors."""
