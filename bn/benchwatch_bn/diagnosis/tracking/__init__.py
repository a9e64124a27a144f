"""Verdicts and explanations for a stream of steps."""
