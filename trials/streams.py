"""The names of a session's LSL streams."""

TRIALS = "howsure-trials"
MARKERS = "howsure-markers"
BACKLOG = "howsure-backlog"
REQUEST = "howsure-request"
SIMULATED_EEG = "howsure-simulated-ecog"
