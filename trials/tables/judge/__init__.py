"""The stage that asks whether a table looks like people doing a task.

Each file looks for one kind of fault. What is certain is mended, and counted in the account. What is doubtful raises
a `Doubt`, whose remedies settle it either way. `interpret.py` calls them in this order:

1. `practice` and `lost_errors`, before rows with blanks are dropped.
2. `repeats`, `timeouts`, `accuracy` and `scale`, once each answer is known to be right or wrong.
3. `difficulty`, on the trials that remain.
"""
