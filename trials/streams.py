"""The names of a session's LSL streams."""

TRIALS = "howsure-trials"
MARKERS = "howsure-markers"
BACKLOG = "howsure-backlog"
REQUEST = "howsure-request"
SIMULATED_EEG = "howsure-simulated-ecog"

# `howsure check` opens a session's streams, with source IDs that start like this. They hold no session.
CHECK_PREFIX = "check-"
