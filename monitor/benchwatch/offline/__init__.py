"""Logs through the pipeline: training on them and replaying them."""
