"""Sensors that drift in running hours: how fast, and how long until a limit."""
