"""The bound `exhaustive`: asking a model about every string under a cap."""
