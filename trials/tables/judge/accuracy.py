"""Accuracy that people would not have, and that a slip in the codes explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ....core.advice import Doubt, Remedy
from ....core.labels import code, key, relabel
from ..cells import ENOUGH, Cells
from ..reading import BELOW_CHANCE, Reading
from ..statistics import CLEAR_Z, best_pairing, cross_table, z_above

_PAIRING_Z = 4.5  # stricter, as the best of many pairings is tested
_NEAR_CHANCE = 0.6  # of two choices
_MAX_MAPPINGS = 48  # values of a column that may say which keys were used


def refuse_wrong_codes(cells: Cells, labels: Sequence[str], alternatives: int | None, reading: Reading) -> None:
    """Refuse a table that is far below chance, or far more accurate with its response codes exchanged.

    Single people below chance pass, since the analysis names them and leaves them out of the group.

    Args:
        cells: With `stimulus`, `response` and `correct` coded.
        labels: Of the choices, if they are known.
        alternatives: The number of options, where there are no labels.
        reading: The user's options.
    """
    n_options = len(labels) or alternatives
    if BELOW_CHANCE in reading.accept or n_options is None:
        return
    correct = cells.coded["correct"]
    if n_options > 2 and labels and "response" in cells.text:
        _refuse_other_pairing(cells, labels)
    most_people = (correct.groupby(cells.person).mean() < 1 / n_options).mean() > 0.5
    if most_people and z_above(correct.sum(), len(correct), 1 / n_options) < -CLEAR_Z:
        cause = f"{cells.source}: {correct.mean():.0%} of answers are correct, far below chance ({1 / n_options:.0%})."
        raise Doubt(cause, *_swaps(cells, labels), _true_as_it_is())
    if n_options == 2 and correct.mean() < _NEAR_CHANCE:
        _refuse_changing_keys(cells, reading)


def _true_as_it_is() -> Remedy:
    return Remedy("If the data are right", accept=[BELOW_CHANCE])


def _swaps(cells: Cells, labels: Sequence[str]) -> list[Remedy]:
    """The recoding that turns correct answers into errors and errors into correct ones, if there is one."""
    recode = {}
    if "correct" in cells.text:
        recode |= cells.recoding("correct", (~cells.coded["correct"]).astype(int).astype(str))
    if _is_scored_by_codes(cells):
        if len(labels) > 2:
            return []
        recode |= cells.recoding("response", cells.coded["response"].map({1: labels[1], 2: labels[0]}))
    if "response" in recode:
        return [Remedy("If the responses are coded the other way round from the stimuli", recode=recode)]
    return [Remedy(f"If {cells.names['correct']} marks the errors", recode=recode)] if recode else []


def _is_scored_by_codes(cells: Cells) -> bool:
    """Whether an answer is correct by having its stimulus's code, and not only by a column that says so."""
    if not {"stimulus", "response"} <= set(cells.text):
        return False
    return bool(((cells.codes("stimulus") == cells.codes("response")) == cells.coded["correct"]).all())


def _refuse_other_pairing(cells: Cells, labels: Sequence[str]) -> None:
    known = cells.coded[cells.coded["response"] > 0]
    stimulus = known["stimulus"].to_numpy() - 1
    response = known["response"].to_numpy() - 1
    table = cross_table(response, stimulus, len(labels), len(labels))
    if (table.argmax(axis=1) == np.arange(len(labels))).all() or "correct" in cells.text:
        return
    _, meant = best_pairing(table)
    would_be_correct = meant[response] == stimulus
    n_gained = (would_be_correct & (response != stimulus)).sum()
    n_lost = (~would_be_correct & (response == stimulus)).sum()
    # People who always estimate a little too low also fit another pairing, but it leaves most answers wrong.
    if would_be_correct.mean() < 0.4 or z_above(n_gained, n_gained + n_lost, 0.5) < _PAIRING_Z:
        return
    new = pd.Series(np.array(labels)[meant[response]], known.index)
    raise Doubt(
        f"{cells.source}: {(response == stimulus).mean():.0%} of answers are correct, and "
        f"{would_be_correct.mean():.0%} would be with the response codes exchanged.",
        Remedy("If the responses are coded in another order than the stimuli", recode=cells.recoding("response", new)),
        _true_as_it_is(),
    )


def _refuse_changing_keys(cells: Cells, reading: Reading) -> None:
    """Keys that are swapped from block to block give chance overall, and far below it where they were swapped."""
    correct = cells.coded["correct"]
    for name in cells.unused:
        levels = relabel(cells.whole[name], code)
        if key(name) in map(key, reading.by) or not 2 <= levels.nunique() <= _MAX_MAPPINGS:
            continue
        if levels.groupby(cells.person).nunique().median() < 2:
            continue
        counts = correct.groupby(levels).agg(["sum", "size", "mean"])
        counts = counts[counts["size"] >= ENOUGH]
        z = (counts["sum"] - counts["size"] / 2) / np.sqrt(counts["size"] / 4)
        swapped = counts.index[(z < -_PAIRING_Z) & counts["mean"].between(0.01, 0.4)].tolist()  # 0 is feedback
        if swapped and (z > _PAIRING_Z).any():
            raise Doubt(
                f"{cells.source}: accuracy is far below chance where {name} is {' or '.join(swapped)}, and far above "
                "it elsewhere. If the keys were swapped there, add a column that says which answers were correct.",
                Remedy("To do without those trials", drop={name: swapped}),
                _true_as_it_is(),
            )
