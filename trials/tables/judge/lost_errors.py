"""Errors that a file writes as blanks. Dropped as misses, they would leave everyone with a perfect score."""

import pandas as pd

from ....core.advice import Doubt, Remedy
from ....core.labels import code, truth
from ..cells import Account, Cells
from ..columns import NONE
from ..reading import UNRATED_ERRORS, Reading

MIN_LOST = 10
MAX_KEPT_SHARE = 0.05  # of the errors. With more, the blanks are misses among ordinary errors


def with_blanks_scored(cells: Cells, reading: Reading, account: Account) -> Cells:
    """Where `correct` only ever has one value, as in Gorilla's files, a rated trial with a blank has the other."""
    if "correct" not in cells.text or "confidence" not in cells.text:
        return cells
    column = cells.text["correct"]
    blank = column.isna() & cells.text["confidence"].notna()
    if "response" in cells.text:
        blank &= cells.text["response"].notna()
    if not blank.any():
        return cells
    is_redundant = _has_same_codes(cells)
    if is_redundant:
        blank &= cells.codes("stimulus") != cells.codes("response")
    # One study's files may come from different programs, so each is judged alone.
    written = truth(column).groupby(cells.places["file"])
    only_value = written.transform("min").where(written.transform("nunique") == 1)
    scored = blank & only_value.notna()
    if not is_redundant and UNRATED_ERRORS not in reading.accept:
        _refuse_blanks_beside_zeros(cells, blank & ~scored)
    if not scored.any():
        return cells
    meaning = "wrong" if only_value[scored].iloc[0] == 1 else "correct"
    account.notes.append(f"{cells.names['correct']} is blank for a {meaning} answer, in {scored.sum():,} rows")
    return cells.with_role("correct", column.mask(scored, only_value.map({1: "0", 0: "1"})))


def _has_same_codes(cells: Cells) -> bool:
    """Whether the stimulus and the response themselves show which answers are right."""
    if not {"stimulus", "response"} <= set(cells.text):
        return False
    return bool((cells.codes("stimulus") == cells.codes("response")).mean() > 0.1)


def _refuse_blanks_beside_zeros(cells: Cells, blank: pd.Series) -> None:
    """A program may write 0 for a timeout and nothing for an error. Then blanks are the commoner of the two."""
    if blank.sum() < max(MIN_LOST, (truth(cells.text["correct"]) == 0).sum() / 2):
        return
    spellings = cells.whole[cells.names["correct"]][blank].fillna("").unique()
    cells.refuse(
        "correct",
        blank,
        "Those trials have a rating, so they may be errors.",
        Remedy("If a blank means a wrong answer", recode={"correct": dict.fromkeys(map(code, spellings), "0")}),
        Remedy("If those trials were missed", accept=[UNRATED_ERRORS]),
    )


def refuse_lost_errors(cells: Cells, reading: Reading) -> None:
    """Refuse a table whose errors all lack their response or their rating."""
    text = cells.text
    if UNRATED_ERRORS in reading.accept or "confidence" not in text:
        return
    rated = text["confidence"].notna()
    answered = text["response"].notna() if "response" in text else pd.Series(True, text.index)
    if (rated & answered).all():
        return
    wrong = truth(text["correct"]) == 0 if "correct" in text else pd.Series(False, text.index)
    if _has_same_codes(cells):
        wrong |= answered & text["stimulus"].notna() & (cells.codes("stimulus") != cells.codes("response"))
    n_kept = (wrong & rated & answered).sum()
    n_unanswered = (wrong & rated & ~answered).sum()
    n_unrated = (wrong & answered & ~rated).sum()
    misses = Remedy("If those trials were missed, and hardly any answer was wrong", accept=[UNRATED_ERRORS])
    if n_unanswered >= max(MIN_LOST, n_kept / MAX_KEPT_SHARE):
        raise Doubt(
            f"{cells.source}: {cells.names['response']} is blank for {n_unanswered:,} rated errors. Dropping them "
            f"would leave {n_kept:,} errors.",
            Remedy("If they are wrong answers", columns={"response": NONE}),
            misses,
        )
    if n_unrated >= max(MIN_LOST, n_kept / MAX_KEPT_SHARE):
        raise Doubt(
            f"{cells.source}: {cells.names['confidence']} is blank for {n_unrated:,} errors. Dropping them would leave "
            f"{n_kept:,} errors. If errors were not rated, metacognition cannot be measured, and no option helps.",
            misses,
        )
