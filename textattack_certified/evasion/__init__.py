"""Asking any model whether a text that it flags can be made to pass."""
