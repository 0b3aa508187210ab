"""The one place that decides what may be claimed. Each question has a file, and each answer is a `Verdict`.

The terminal, the reports, the live page and `plan` show these verdicts, and judge nothing themselves.
"""

from .verdict import Verdict, verdict_table

__all__ = ["Verdict", "verdict_table"]
