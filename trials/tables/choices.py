"""Stimuli and responses as the numbers 1 to N, however a file codes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import code, in_order, listed, numbers_in, positions, truth
from ...core.limits import MAX_CHOICES
from .alternatives import refuse_unproven_options, stated_alternatives
from .categories import by_sign, likely_categories, with_categories
from .cells import ENOUGH, Account, Cells
from .columns import NONE
from .mixtures import MixtureError, refuse_mixed_choices
from .reading import Reading
from .statistics import best_pairing, cross_table
from .strays import has_same_codes, without_strays

_MAX_RECODED = 200  # labels in one remedy


class Choices(NamedTuple):
    """Each trial's answer. With no labels, only `correct` is known, and the stimuli and responses are all 0."""

    labels: tuple[str, ...]
    stimulus: np.ndarray
    response: np.ndarray  # 0 for an error whose response is not known
    correct: np.ndarray
    note: str
    alternatives: int | None = None  # the options on a trial, if that is known and there are no labels


def code_choices(
    cells: Cells, declared: Sequence[str] | None, reading: Reading, account: Account
) -> tuple[Cells, Choices]:
    """Work out each trial's stimulus and response, and drop the rows that have no answer among the options.

    Args:
        cells: Finished trials.
        declared: The options in order, if the user or the task gives them.

    Returns:
        The remaining cells, with `stimulus`, `response` and `correct` coded, and the same as `Choices`.
    """
    labels = [code(label) for label in declared or ()]
    if declared and len(set(labels)) < max(len(labels), 2):
        raise InputError(f"Give two or more different options, as in {option('choices', ['left', 'right'])}.")
    cells = with_categories(cells, labels, account)
    first = next((role for role in ("stimulus", "response") if role in cells.text), None)
    if labels and first:
        off_list = ~cells.codes(first).isin(labels)
        if off_list.all():
            raise MixtureError(
                f"{cells.source}: no {first} is among the given choices ({listed(labels)}). Check their spelling."
            )
        cells = account.drop(cells, [("whose stimulus or response is not among the choices", off_list)])
    if "response" in cells.text:
        stimuli = labels or (in_order(cells.codes("stimulus").unique()) if "stimulus" in cells.text else [])
        cells = without_strays(cells, stimuli, bool(labels), account)

    choices = _choices(cells, labels, reading)
    alternatives = stated_alternatives(cells, reading) if len(choices.labels) != 2 else None
    if alternatives and not 0 < len(choices.labels) <= alternatives:
        choices = _correctness_alone(choices.correct, alternatives)
    account.notes.append(choices.note)
    coded = cells.coded.assign(stimulus=choices.stimulus, response=choices.response, correct=choices.correct)
    return replace(cells, coded=coded), choices


def _choices(cells: Cells, declared: list[str], reading: Reading) -> Choices:
    """There is a function for each pair of the three roles that can give the answers."""
    correct = _correct(cells)
    stimuli = in_order(cells.codes("stimulus").unique()) if "stimulus" in cells.text else []
    responses = in_order(cells.codes("response").unique()) if "response" in cells.text else []
    is_graded = len(cells) >= ENOUGH and not declared and 2 <= len(responses) <= 0.7 * len(stimuli)
    if stimuli and not declared and not (is_graded and len(stimuli) > 5):  # a staircase has rare levels
        _refuse_rare(cells, stimuli)
    if correct is not None and (not stimuli or is_graded):
        return _from_responses(cells, _known(cells, correct), declared or responses)
    labels = declared or stimuli
    if len(labels) < 2:
        raise InputError(
            f"{cells.source}: {cells.names['stimulus']} is always {labels[0]}, so it is not what people chose between. "
            f"If another column holds the correct answers, put its name for NAME in {_naming_a_stimulus()}."
        )
    if correct is not None and not responses:
        has_number = reading.alternatives or "alternatives" in cells.text
        if len(labels) > 2 and not declared and not has_number:
            refuse_unproven_options(cells, labels, _known(cells, correct))
        return _from_stimuli(cells, _known(cells, correct), labels)
    if is_graded:
        raise _graded_stimuli(cells, stimuli, responses)
    if len(labels) > MAX_CHOICES and not (reading.alternatives or "alternatives" in cells.text):
        raise _too_many_stimuli(cells, labels)
    same_codes = set(responses) <= set(labels) or has_same_codes(cells.codes("response"), labels)
    if same_codes and (len(labels) > 2 or set(responses) <= set(labels)):
        return _from_both(cells, labels, correct, bool(declared))
    if correct is None:
        raise _different_codes(cells, labels, responses)
    return _from_stimuli(cells, _known(cells, correct), labels)


def _correct(cells: Cells) -> pd.Series | None:
    """1, 0, or NaN for a blank. None if no column says it."""
    if "correct" not in cells.text:
        return None
    values = truth(cells.text["correct"])
    unread = cells.text["correct"].notna() & values.isna()
    if unread.mean() > 0.5 and {"stimulus", "response"} <= set(cells.text):  # such as a block's accuracy in percent
        return None
    if unread.any():
        misses = Remedy("If it means no response", recode=cells.blanking("correct", unread))
        as_errors = pd.Series("0", values.index[unread])
        remedies = [misses, Remedy("If it means a wrong answer", recode=cells.recoding("correct", as_errors))]
        if not (values == 0).any():
            remedies.reverse()
        if not (values == 1).any() or len(misses.options["recode"]["correct"]) > 4:
            form = option("recode", {"correct": {"RIGHT": "1", "WRONG": "0"}})
            cells.refuse("correct", unread, f"Give 1 or 0, or put your two words for RIGHT and WRONG in {form}.")
        cells.refuse("correct", unread, "That is neither 1 nor 0.", *remedies)
    return values


def _known(cells: Cells, correct: pd.Series) -> np.ndarray:
    cells.refuse("correct", correct.isna(), "Fill it in, or delete the row.")
    return correct.to_numpy() == 1


def _refuse_rare(cells: Cells, stimuli: list[str]) -> None:
    if len(cells) < ENOUGH or len(stimuli) > MAX_CHOICES:
        return
    at = positions(cells.codes("stimulus"), stimuli)
    rare = np.bincount(at) < max(2, 0.1 * len(at) / len(stimuli))
    cells.refuse(
        "stimulus",
        rare[at],
        "So rare a stimulus looks like a slip or a catch trial.",
        Remedy("To drop those rows", recode=cells.blanking("stimulus", rare[at])),
        Remedy("If it is one of the options", choices=stimuli),
    )


def _correctness_alone(correct: np.ndarray, alternatives: int | None = None) -> Choices:
    unknown = np.zeros(len(correct), np.int64)
    note = f"only whether each answer was right is known, so there is no meta-d', and d' needs {option('alternatives')}"
    if alternatives:
        note = f"a trial offers {alternatives} options, so d' is that of a forced choice, and there is no meta-d'"
    return Choices((), unknown, unknown, correct, note, alternatives)


def _from_both(cells: Cells, labels: list[str], correct: pd.Series | None, declared: bool) -> Choices:
    """From stimuli and responses that have the same codes."""
    stimulus = positions(cells.codes("stimulus"), labels) + 1
    response = positions(cells.codes("response"), labels) + 1
    matches = stimulus == response
    if correct is not None:
        _refuse_contradiction(cells, correct.where(response > 0), matches)
    if len(labels) > MAX_CHOICES:
        return _correctness_alone(matches)
    known = response > 0
    if not declared:
        refuse_mixed_choices(cells.keep(known), labels, stimulus[known], response[known])
    note = f"stimuli {_legend(labels)}"
    if not known.all():
        note += f"; {(~known).sum():,} wrong answers name none of them, and are kept as errors"
    return Choices(tuple(labels), stimulus, response, matches, note)


def _refuse_contradiction(cells: Cells, correct: pd.Series, matches: np.ndarray) -> None:
    """Refuse a column for correctness that the stimuli and responses contradict."""
    contradicted = correct.notna() & (correct != matches)
    if not contradicted.any():
        return
    by_column = Remedy(f"To go by {cells.names['correct']}", columns={"response": NONE})
    given = cells.codes("response")
    stimuli = cells.codes("stimulus")
    meant = given.map(stimuli[correct == 1].groupby(given[correct == 1]).first())
    if meant.notna().all() and ((meant == stimuli) == (correct == 1)).all():
        case = "If the responses are coded in another order than the stimuli"
        by_column = Remedy(case, recode=cells.recoding("response", meant))
    remedies = [by_column, Remedy("To go by the stimulus and the response", columns={"correct": NONE})]
    if matches.mean() > correct.mean():  # a slip in the codes seldom makes people more accurate
        remedies.reverse()
    cells.refuse("correct", contradicted, "Its stimulus and response say otherwise.", *remedies)


def _from_responses(cells: Cells, correct: np.ndarray, labels: list[str]) -> Choices:
    """From responses and their correctness. With two options, an error's stimulus is the other one."""
    if len(labels) != 2:
        has_options = "stimulus" in cells.text and 2 < len(labels) <= MAX_CHOICES
        return _correctness_alone(correct, len(labels) if has_options else None)
    response = positions(cells.codes("response"), labels) + 1
    note = f"responses {_legend(labels)}; each stimulus's category follows from {cells.names['correct']}"
    return Choices(tuple(labels), np.where(correct, response, 3 - response), response, correct, note)


def _from_stimuli(cells: Cells, correct: np.ndarray, labels: list[str]) -> Choices:
    """From stimuli and correctness. With more than two options, an error's response is known only from its key."""
    if len(labels) > MAX_CHOICES:
        return _correctness_alone(correct)
    stimulus = positions(cells.codes("stimulus"), labels) + 1
    response = np.where(correct, stimulus, 3 - stimulus if len(labels) == 2 else 0)
    if "response" in cells.text:
        given = cells.codes("response")
        if not has_same_codes(given, labels):
            _refuse_never_correct(cells, given, correct, len(labels))
        meanings = pd.Series(stimulus[correct]).groupby(given[correct].to_numpy()).agg(["min", "max"])
        if len(labels) > 2 and len(meanings) == given.nunique() and meanings["min"].equals(meanings["max"]):
            response = given.map(meanings["min"]).to_numpy(np.int64)
    note = f"stimuli {_legend(labels)}; responses follow from {cells.names['correct']}"
    return Choices(tuple(labels), stimulus, response, correct, note)


def _refuse_never_correct(cells: Cells, given: pd.Series, correct: np.ndarray, n_choices: int) -> None:
    """A key that is never right may be a miss, which would pass for an error."""
    never = ~given.isin(given[correct].unique())
    if given.nunique() <= n_choices or not never.any():
        return
    remedies = [
        Remedy("If it means no response", recode=cells.blanking("response", never)),
        Remedy("If it means a wrong answer", columns={"response": NONE}),
    ]
    if correct[~never].all():
        remedies.reverse()
    cells.refuse("response", never, "That response is never correct.", *remedies)


def _different_codes(cells: Cells, labels: list[str], responses: list[str]) -> Doubt:
    """Offer the pairing of responses with stimuli that makes people most accurate."""
    stimulus = positions(cells.codes("stimulus"), labels)
    response = positions(cells.codes("response"), responses)
    table = cross_table(response, stimulus, len(responses), len(labels))
    paired, meant = best_pairing(table)
    meanings = np.full(len(responses), "", object)
    meanings[paired] = np.array(labels)[meant]
    accuracy = table[paired, meant].sum() / table[paired].sum()
    pairs = zip(responses, meanings, strict=True)
    parts = [f"{old} answers {new}" if new else f"{old} is a miss" for old, new in pairs]
    return Doubt(
        f"{cells.source}: the stimuli ({listed(labels)}) and the responses ({listed(responses)}) have different codes.",
        Remedy(
            f"If {listed(parts)}, which makes {accuracy:.0%} of answers correct",
            recode=cells.recoding("response", pd.Series(meanings[response], cells.text.index)),
        ),
    )


def _graded_stimuli(cells: Cells, stimuli: list[str], responses: list[str]) -> InputError:
    """There are many more stimuli than responses, and nothing says which response is correct for each."""
    cause = (
        f"{cells.source}: {cells.names['stimulus']} holds {listed(stimuli)}, which are not the options of a choice "
        f"whose responses are {listed(responses)}."
    )
    values = numbers_in(cells.text["stimulus"])
    categories = likely_categories(cells.text["stimulus"])
    if len(categories) == len(responses):
        return Doubt(cause, Remedy(f"If the options are {listed(categories)}", choices=categories))
    if set(responses) < set(stimuli) and cells.codes("stimulus").isin(responses).mean() > 0.6:
        return Doubt(cause, Remedy("If the other stimuli are catch trials, which are dropped", choices=responses))
    if values.notna().all() and len(responses) == 2 and len(stimuli) <= _MAX_RECODED:
        boundary = float(np.median(np.unique(values)))
        lower, upper = responses
        if (cells.codes("response") == lower)[values > boundary].mean() > 0.5:
            upper, lower = responses
        answers = by_sign(values - boundary, lower, upper)
        case = f"If {lower} is correct below {boundary:g} and {upper} above it"
        return Doubt(cause, Remedy(case, recode=cells.recoding("stimulus", answers)))
    return InputError(
        f"{cause} If another column holds the correct answers, put its name for NAME in {_naming_a_stimulus()}. "
        "Otherwise add one."
    )


def _too_many_stimuli(cells: Cells, labels: list[str]) -> Doubt:
    remedies = [Remedy("If a trial offers only two of them, in a forced choice", alternatives=2)]
    if "correct" in cells.text:
        without = {"stimulus": NONE, "response": NONE}
        remedies.append(Remedy("To use only whether each answer was correct", columns=without))
    return Doubt(
        f"{cells.source}: {cells.names['stimulus']} has {len(labels):,} different values, and a choice may have 2 to "
        f"{MAX_CHOICES} options. If the responses are continuous, no option helps.",
        *remedies,
    )


def _naming_a_stimulus() -> str:
    return option("columns", {"stimulus": "NAME"})


def _legend(labels: Sequence[str]) -> str:
    if list(labels) == [str(n + 1) for n in range(len(labels))]:
        return f"1 to {len(labels)}"
    return listed([f"{label} (as {n})" for n, label in enumerate(labels, 1)])
