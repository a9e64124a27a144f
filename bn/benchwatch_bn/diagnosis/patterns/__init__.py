"""Telling labelled conditions apart by their departures' patterns, where shifts cannot."""
