"""The largest designs and files that are read."""

MAX_CHOICES = 32
MAX_POINTS = 21  # of a rating scale
MAX_LEVELS = 24  # of difficulty, for one participant
MAX_JOURNAL_MB = 200
MAX_TABLE_MB = 2000
MAX_CELLS = 500_000_000
MAX_ROWS = 20_000_000  # of a table
MAX_MESSAGE_KB = 1000  # of one record, in a journal or over LSL
MAX_NESTING = 32  # levels of structs, lists or objects inside one another
