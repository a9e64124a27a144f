"""From remembered cases to calibrated parameters."""
