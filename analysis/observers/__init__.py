"""Simulated participants. `digits`, which loads torch, is imported by name."""
