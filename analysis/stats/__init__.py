"""Statistics over people: the group's sample, its means and tests, and the comparison of models."""
