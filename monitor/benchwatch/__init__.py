"""Fault diagnosis for engine test benches."""
