"""Alarm conditions, their delays, and the ISA-18.2 life cycle."""
