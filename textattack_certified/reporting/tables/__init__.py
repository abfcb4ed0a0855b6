"""A report's figures: as rows of numbers, as tables of text, and as files."""
