"""The bench's past: what was diagnosed, its alarms, its trends, and its readings as a log."""
