"""The answer to one question, and its row in `verdicts.csv`."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

COLUMNS = ["question", "winner", "tied", "rejected", "reason"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the data allow us to say about one question.

    Attributes:
        question: A family's name, or "strategy", "evidence_rule" or "neural_rule".
        reason: The answer and its grounds, in whole sentences. This is the text that users read.
        winner: The one answer that the data support, or "" if there is none.
        tied: The answers that remain when there is no winner. With a winner, its other names.
        rejected: The answers that the data rule out.
    """

    question: str
    reason: str
    winner: str = ""
    tied: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()


def verdict_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    """Return a row for each verdict. The names in `tied` and `rejected` are separated by spaces."""
    rows = [
        (verdict.question, verdict.winner, " ".join(verdict.tied), " ".join(verdict.rejected), verdict.reason)
        for verdict in verdicts
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
