"""Knowing when a result is wrong: measures, calibration, diagnosis and repair."""
