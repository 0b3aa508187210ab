"""Responses that name no stimulus. They may be misses, wrong keys, codes for an error, or real wrong answers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import in_order, key, listed, number, numbers_in
from ...core.limits import MAX_CHOICES
from .cells import Account, Cells
from .columns import NONE
from .judge.lost_errors import MAX_KEPT_SHARE, MIN_LOST

STRAY_SHARE = 0.02  # of the trials. With two options, a rarer response is a wrong key
_MISS_WORDS = r"time(d)?out|no(resp(onse)?|answer|key)|miss(ed|ing)|too(slow|late)|nr"
WRONG = "wrong"  # as a response, it marks an error whose option is not written
_ERROR_WORDS = (WRONG, "error", "incorrect")
_DROPPED = "whose stimulus or response is not among the choices"


def without_strays(cells: Cells, labels: Sequence[str], declared: bool, account: Account) -> Cells:
    """Drop the rows whose response is no answer. Wrong answers stay, even if they name no stimulus.

    Args:
        cells: With a column of responses.
        labels: The stimuli, or none if there is no column for them.
        declared: Whether the user gave those labels.

    Raises:
        Doubt: If a common response may be either a miss or an answer.
    """
    given = cells.codes("response")
    off_list = ~given.isin(labels)
    if not off_list.any():
        return cells
    shares = given[off_list].value_counts() / len(given)
    _refuse_continuous(cells, given, shares)
    misses = [label for label in shares.index if _is_miss(cells, label, given == label)]
    shares = shares.drop(misses)
    rare = shares.index[shares < STRAY_SHARE].tolist()

    if not has_same_codes(given, labels):
        n_options = given.nunique() - len(misses) - len(rare)
        wrong_keys = rare if n_options in (2, len(labels)) and shares[rare].sum() < 5 * STRAY_SHARE else []
        return account.drop(cells, [(_DROPPED, given.isin([*misses, *wrong_keys]))])
    errors = [label for label in shares.index if label in _ERROR_WORDS]
    if not errors and _are_the_only_errors(cells, given, given.isin(shares.index)):
        errors = _codes_for_errors(cells, given, shares.index.tolist())
    shares = shares.drop(errors)
    rare = [label for label in rare if label not in errors]
    if errors and len(labels) == 2 and "stimulus" in cells.text:
        other_option = cells.codes("stimulus").map(dict(zip(labels, labels[::-1], strict=True)))
        cells = cells.with_role("response", given.mask(given.isin(errors), other_option))

    if len(labels) == 2:
        answers = []
        misses += shares.index.tolist() if declared else rare
    else:
        answers = [label for label in shares.index if _overshoots(cells, label, given == label)]
        misses += [label for label in rare if label not in answers and _looks_like_a_code(label)]
        answers += [label for label in rare if label not in misses]
    doubtful = in_order(set(shares.index) - {*misses, *answers})
    if doubtful:
        rows = given.isin(doubtful)
        cells.refuse(
            "response",
            rows,
            f"That names none of the stimuli ({listed(labels)}).",
            Remedy(f"If {' or '.join(doubtful)} means no response", recode=cells.blanking("response", rows)),
            Remedy("If it is one more option, which is never correct", choices=[*labels, *doubtful]),
        )
    return account.drop(cells, [(_DROPPED, given.isin(misses))])


def has_same_codes(given: pd.Series, labels: Sequence[str]) -> bool:
    """Whether responses are written as the stimuli are. Of many options, a few may never have been chosen."""
    return bool(labels) and np.isin(labels, given.unique()).mean() > 0.6 and given.isin(labels).mean() > 0.3


def _refuse_continuous(cells: Cells, given: pd.Series, shares: pd.Series) -> None:
    if len(shares) <= MAX_CHOICES or shares.sum() < 0.5:
        return
    cause = (
        f"{cells.source}: {cells.names['response']} has {given.nunique():,} different values, so this is not a choice "
        f"task with up to {MAX_CHOICES} options."
    )
    if "correct" in cells.text:
        raise Doubt(cause, Remedy("To use only whether each answer was correct", columns={"response": NONE}))
    raise InputError(
        f"{cause} No option helps, as howsure has no measures for continuous responses. A column `correct`, of 1 or 0 "
        "for each trial, would give AUC2, gamma and phi."
    )


def _is_miss(cells: Cells, label: str, rows: pd.Series) -> bool:
    """A response that says so, or that always comes with one rating, as where a program writes 0 for both."""
    if re.fullmatch(_MISS_WORDS, key(label)):
        return True
    if "confidence" not in cells.text or not _looks_like_a_code(label):
        return False
    ratings = cells.text["confidence"]
    own = ratings[rows].unique()
    return len(own) == 1 and (ratings[~rows] == own[0]).mean() ** (rows.sum() - 1) < 0.001


def _looks_like_a_code(label: str) -> bool:
    return number(label) <= 0 or bool(re.fullmatch(r"9+", label))


def _overshoots(cells: Cells, label: str, rows: pd.Series) -> bool:
    """Whether a number is given mostly to the stimuli nearest to it, as an estimate beyond their range is."""
    if "stimulus" not in cells.text:
        return False
    distances = (numbers_in(cells.text["stimulus"]) - number(label)).abs()
    excess = distances - distances.min()
    return bool(excess[rows].mean() < 0.5 * excess.mean())


def _are_the_only_errors(cells: Cells, given: pd.Series, off_list: pd.Series) -> bool:
    if "stimulus" not in cells.text:
        return False
    n_other_errors = ((given != cells.codes("stimulus")) & given.isin(cells.codes("stimulus").unique())).sum()
    return off_list.sum() >= max(MIN_LOST, n_other_errors / MAX_KEPT_SHARE)


def _codes_for_errors(cells: Cells, given: pd.Series, codes: list[str]) -> list[str]:
    """Tell codes for errors from codes for no response, where no error has a stimulus's code.

    Codes for misses and false alarms each go with one stimulus, as a code for no response would not. With those and a
    column for correctness, the errors are certain. Otherwise the user is asked.
    """
    n_stimuli = cells.codes("stimulus").groupby(given).nunique()
    errors = [label for label in codes if n_stimuli[label] == 1]
    if len(errors) > 1 and "correct" in cells.text:
        return errors
    if len(errors) < 2:
        errors = codes[:1]  # the commonest
    rows = given.isin(codes)
    meanings = pd.Series("", given.index).mask(given.isin(errors), WRONG)[rows]
    case = f"If {' or '.join(in_order(errors))} means a wrong answer"
    if len(errors) < len(codes):
        case += f", and {' or '.join(in_order(set(codes) - set(errors)))} no response"
    cells.refuse(
        "response",
        rows,
        "That names no stimulus, and without those rows there would be hardly any errors.",
        Remedy(case, recode=cells.recoding("response", meanings)),
        Remedy("If it means no response", recode=cells.blanking("response", rows)),
    )
    return errors
