"""The threat model: words, their synonyms, and the strings that swaps can make."""
