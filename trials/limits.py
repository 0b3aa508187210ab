"""The largest designs and files that are read."""

MAX_CHOICES = 32
MAX_POINTS = 21  # of a rating scale
MAX_LEVELS = 24  # of difficulty, for one participant
MAX_JOURNAL_MB = 200
MAX_TABLE_MB = 2000
MAX_CELLS = 500_000_000
