"""Trials of unattended running. Each asserts its result and returns what it saw, as a sentence.

The tests run short forms, and `tests.benchmarks.trials` the full ones.
"""
