"""Filters: classifiers whose score no disguise and no padding can lower."""
