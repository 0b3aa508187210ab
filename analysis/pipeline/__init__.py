"""From a dataset to the tables of a fit."""
