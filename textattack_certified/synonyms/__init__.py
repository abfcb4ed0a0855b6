"""Synonym tables from files, names and TextAttack's transformations."""
