"""Training a transformer for the two types of UniT."""
