"""Choosing a filter's features, their weights and its threshold."""
