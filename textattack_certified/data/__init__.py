"""Data sets: which columns hold the texts and the labels, and which rows a run takes."""
