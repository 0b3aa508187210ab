"""Stimuli and responses as the numbers 1 to N, however a file codes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.limits import MAX_CHOICES
from .cells import Cells, code, in_order, listed, positions, relabel, truth
from .mixtures import refuse_mixed_choices

STRAY_SHARE = 0.02  # a response that is rarer, and names no stimulus, is a wrong key
ENOUGH = 50  # trials, to tell from a code's absence or rarity


class Choices(NamedTuple):
    labels: tuple[str, ...]
    stimulus: np.ndarray
    response: np.ndarray  # 0 for an error whose response is not known
    note: str


def strays(cells: Cells, declared: Sequence[str] | None) -> pd.Series:
    """Rows whose stimulus or response is not among the choices."""
    found = {role: relabel(cells.text[role], code) for role in ("stimulus", "response") if role in cells.text}
    rows = pd.Series(False, cells.text.index)
    if declared:
        labels = [code(label) for label in declared]
        if len(set(labels)) < max(len(labels), 2):
            raise InputError("Give --choices two or more different options, such as --choices left,right.")
        rows |= ~next(iter(found.values())).isin(labels)
        if "response" in found and found["response"].isin(labels).mean() > 0.8:
            rows |= ~found["response"].isin(labels)
    elif "response" in found:
        shares = found["response"].value_counts(normalize=True)
        rare = shares[(shares < STRAY_SHARE) & ~shares.index.isin(found.get("stimulus", pd.Series()).unique())]
        if rare.sum() < 5 * STRAY_SHARE:  # or the response is continuous, or has many options
            rows |= found["response"].isin(rare.index)
    return rows


def code_choices(cells: Cells, declared: Sequence[str] | None) -> Choices:
    shown, given = (
        relabel(cells.text[role], code) if role in cells.text else None for role in ("stimulus", "response")
    )
    correct = _correct(cells)
    stimuli, responses = (in_order(column.unique()) if column is not None else [] for column in (shown, given))
    graded = len(responses) == 2 < len(stimuli) and len(cells.text) >= ENOUGH and not declared
    if shown is not None and not declared and not (graded and len(stimuli) > 5):  # a staircase has rare levels
        _refuse_rare(cells, shown, stimuli)
    if given is not None and correct is not None and (shown is None or graded):
        return _from_responses(cells, given, correct, [code(label) for label in declared or responses])
    assert shown is not None  # a file has two of the three
    labels = [code(label) for label in declared or stimuli]
    if graded or not 2 <= len(labels) <= MAX_CHOICES:
        raise InputError(
            f"{cells.source}: {cells.names['stimulus']} holds {listed(stimuli)}, which are not the options of a choice"
            f"{f' whose responses are {listed(responses)}' * bool(responses)}. Name the column of correct answers with "
            "--column stimulus=NAME, give each its answer with --recode stimulus:OLD=NEW,OLD=NEW, or list the "
            f"options (2 to {MAX_CHOICES}) with --choices A,B."
        )
    stimulus = positions(shown, labels) + 1
    note = "stimuli " + _legend(labels)
    if given is not None and set(responses) <= set(labels):
        response = positions(given, labels) + 1
        if correct is not None:
            remedy = (
                "Its stimulus and response say otherwise. Check that both use the same codes, or trust one side with "
                "--column correct=none or --column response=none."
            )
            cells.refuse("correct", correct.notna() & (correct != (stimulus == response)), remedy)
        if not declared:
            refuse_mixed_choices(cells, labels, stimulus, response)
        return Choices(tuple(labels), stimulus, response, note)
    if correct is None:
        example = ",".join(f"{response}=STIMULUS" for response in responses[:4])
        raise InputError(
            f"{cells.source}: the stimuli ({listed(stimuli)}) and the responses ({listed(responses)}) have "
            f"different codes. Say which answers which with --recode response:{example} "
            "(nothing after = for a miss), or list all the options with --choices A,B,C."
        )
    response = _from_correctness(cells, stimulus, given, correct, len(labels))
    return Choices(tuple(labels), stimulus, response, f"{note}; responses follow from {cells.names['correct']}")


def _refuse_rare(cells: Cells, shown: pd.Series, stimuli: list[str]) -> None:
    if len(shown) >= ENOUGH and len(stimuli) <= MAX_CHOICES:
        counts = np.bincount(at := positions(shown, stimuli))
        rare = counts < max(2, 0.1 * len(at) / len(stimuli))
        usual = ",".join(np.array(stimuli)[~rare])
        remedy = f"So rare a stimulus looks like a slip. Correct it, or list the options, as in --choices {usual}."
        cells.refuse("stimulus", rare[at], remedy)


def _correct(cells: Cells) -> pd.Series | None:
    if "correct" not in cells.text:
        return None
    values = truth(cells.text["correct"])
    unread = cells.text["correct"].notna() & values.isna()
    if unread.mean() > 0.5 and {"stimulus", "response"} <= set(cells.text):  # such as a block's accuracy in percent
        return None
    cells.refuse("correct", unread, "Give 1 or 0, or say what it means with --recode correct:OLD=1,OLD=0.")
    return values


def _known(cells: Cells, correct: pd.Series) -> np.ndarray:
    cells.refuse("correct", correct.isna(), "Fill it in, or delete the row.")
    return correct.to_numpy() == 1


def _from_responses(cells: Cells, given: pd.Series, correct: pd.Series, labels: list[str]) -> Choices:
    if len(labels) != 2:
        raise InputError(
            f"{cells.source} has the responses {listed(labels)} and no column 'stimulus', which follows from "
            "correctness only for two choices. Name it with --column stimulus=NAME."
        )
    response = positions(given, labels) + 1
    note = f"responses {_legend(labels)}; each stimulus's category follows from {cells.names['correct']}"
    return Choices(tuple(labels), np.where(_known(cells, correct), response, 3 - response), response, note)


def _from_correctness(
    cells: Cells, stimulus: np.ndarray, given: pd.Series | None, correct: pd.Series, n_choices: int
) -> np.ndarray:
    right = _known(cells, correct)
    if given is not None:
        # A response that is never right is a miss or another option, and would pass for an error.
        remedy = "That response is never correct. Mark it as a miss with --recode response:OLD=, or give --choices."
        cells.refuse("response", ~given.isin(given[right].unique()) & (given.nunique() > n_choices), remedy)
        meanings = pd.Series(stimulus[right]).groupby(given[right].to_numpy()).agg(["min", "max"])
        if n_choices > 2 and len(meanings) == given.nunique() and meanings["min"].equals(meanings["max"]):
            return given.map(meanings["min"]).to_numpy(np.int64)
    return np.where(right, stimulus, 3 - stimulus if n_choices == 2 else 0)


def _legend(labels: Sequence[str]) -> str:
    if list(labels) == [str(n + 1) for n in range(len(labels))]:
        return f"1 to {len(labels)}"
    return listed([f"{label} (as {n})" for n, label in enumerate(labels, 1)])
