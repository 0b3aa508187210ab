"""The largest designs and files that are read."""

MAX_CHOICES = 32
MAX_POINTS = 21  # of a rating scale; one with more values is continuous
MAX_LEVELS = 24  # of difficulty, for one participant
MAX_TABLE_MB = 2000
MAX_JOURNAL_MB = 200
