"""`check`: derives each verdict of a run again, from its record and its model."""
