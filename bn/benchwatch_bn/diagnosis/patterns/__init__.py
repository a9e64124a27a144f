"""Telling labelled conditions apart by the patterns of their departures, calibrated on held-out cases."""
