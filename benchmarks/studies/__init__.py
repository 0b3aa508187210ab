"""Simulated studies for `calibration.py`. Their observers are written here, apart from the models that are fitted."""
