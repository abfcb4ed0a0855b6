"""A certifier for each kind of model, and the loop that runs one over a data set."""
