"""The bench's past: what was diagnosed, its alarms, and its readings as a log."""
