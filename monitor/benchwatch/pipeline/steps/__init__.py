"""From samples at any rate to one checked case per step."""
