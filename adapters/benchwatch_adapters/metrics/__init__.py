"""Prometheus metrics: what there are, and their exposition."""
