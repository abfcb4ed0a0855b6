"""Measurements. Run one with `python -m benchmarks.NAME`; docs/results.md has their figures."""
