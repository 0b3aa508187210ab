"""Finding the column that sets a trial's difficulty. Pooled over its levels, metacognition looks better than it is."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....core.advice import Doubt, Remedy, option
from ....core.labels import EMPTY, code, key, numbers_in, relabel, words_of
from ....core.limits import MAX_LEVELS
from ..cells import Account, Cells
from ..columns import NONE
from ..reading import Reading
from ..statistics import Effect, centred, combined, effect_of, shares_below

STRENGTH_NAMES = ("contrast", "coherence", "coh", "soa", "snr", "strength", "stimulusstrength", "intensity")

# Shares of the variance in accuracy. At 76% correct, d' of 1.1 and 1.7 explain 1%, and d' of 0.9 and 1.9 explain 3%.
FACTOR = Effect(share=0.01, p=0.001)  # enough to take a factor of the design, which costs little if it is wrong
SUSPECT = Effect(share=0.03, p=0.0001)  # enough to ask about any other column
MAX_TRIALS = 30_000  # are looked at
MIN_TRIALS_A_LEVEL = 10
N_BINS = 4  # for a column with too many numbers to be levels
_UNEVEN = 0.02  # the squared relative spread of the levels' counts, beyond chance, that a design may have

# Columns that follow from the answer also go with accuracy, and must never be taken for its cause.
_AFTER_THE_ANSWER = r"conf|rating|resp|choice|chosen|corr|feedback|reward|score|points|wager|visib|aware|slider|pupil"
_AFTER_THE_ANSWER_WORDS = {"rt", "time", "latency", "started", "stopped", "key", "keys", "acc", "error", "bet", "pas"}
_OF_THE_DESIGN = r"cond|level|diffic"
_ANALYSED_APART = ("task", "protocol", "visit", "ses")


class _Trials(NamedTuple):
    """The trials that are looked at."""

    person: np.ndarray  # or a person's part in a level that is analysed apart
    correct: np.ndarray
    stimulus: np.ndarray
    accuracy: np.ndarray  # 1 or 0, less the person's mean for that stimulus, so that a bias is not taken for difficulty
    most_explained: float  # the share of that variance which levels from chance to perfect would explain
    answers: list[np.ndarray]  # the ranks of the ratings, and of the RTs


class _Candidate(NamedTuple):
    name: str
    levels: np.ndarray
    effect: Effect
    is_factor: bool
    is_staircase: bool


def with_difficulty(cells: Cells, n_options: int, reading: Reading, account: Account) -> Cells:
    """Where no column has the role of difficulty, give it to what moves accuracy within people.

    That is a column named as a strength, or a staircase's level, or else the design's factors that move it, crossed.

    Args:
        cells: With the answers coded.
        n_options: The most that a trial offers.

    Raises:
        Doubt: If another column moves accuracy, and may be either its cause or its effect.
    """
    if "difficulty" in cells.text or "difficulty" in reading.columns:
        return cells
    strength = _strength(cells)
    if strength:
        return cells.with_role("difficulty", cells.whole[strength], strength)
    apart = {*_ANALYSED_APART, *map(key, reading.by)}
    names = [name for name in cells.unused if key(name) not in apart and not _follows_the_answer(name)]
    if not names:
        return cells
    sample = cells.keep(cells.person <= cells.person[:MAX_TRIALS].max())
    trials = _trials(sample, n_options, apart)
    candidates = [_candidate(name, sample.whole[name], trials) for name in names]
    candidates = sorted(filter(None, candidates), key=lambda candidate: -candidate.effect.share)
    staircases = [candidate.name for candidate in candidates if candidate.is_staircase]
    factors = staircases[:1] or _crossed_factors(candidates, trials)
    if factors:
        return _with_factors(cells, factors, account)
    for candidate in candidates:
        if _reaches(candidate.effect, SUSPECT) and (cells.whole[candidate.name].fillna("") != "").all():
            raise Doubt(
                f"{cells.source}: accuracy changes with {candidate.name} within people. If trials of different "
                "difficulty are pooled, metacognition looks better than it is.",
                Remedy("If it sets how hard a trial is", columns={"difficulty": candidate.name}),
                Remedy("If it follows from the answer, as an RT does", columns={"difficulty": NONE}),
            )
    return cells


def _strength(cells: Cells) -> str:
    """A column that is named as a strength, or a signed stimulus, if it varies within people for every stimulus."""
    names = [name for name in cells.unused if key(name) in STRENGTH_NAMES]
    if "stimulus" in cells.text and cells.names["stimulus"] in cells.whole:
        stimuli = cells.whole[cells.names["stimulus"]]
        if cells.coded["stimulus"].max() == 2 and stimuli.nunique() > 2 and is_signed(stimuli, cells.coded["stimulus"]):
            names.append(cells.names["stimulus"])
    for name in names:
        sizes = numbers_in(cells.whole[name]).abs()
        varies = sizes.groupby(cells.person).nunique().median() > 1
        # In detection the absent stimulus has a strength of 0 and the present one has not, so they share no level.
        ranges = sizes.groupby(cells.coded["stimulus"]).agg(["min", "max"])
        if varies and sizes.notna().all() and ranges["min"].max() < ranges["max"].min():
            return name
    return ""


def is_signed(levels: pd.Series, stimulus: pd.Series) -> bool:
    """Whether the levels are negative for one stimulus and positive for the other, as a signed coherence is."""
    values = numbers_in(levels)
    if values.isna().any() or not values.min() < 0 < values.max():
        return False
    negative = set(stimulus[values < 0].unique())
    positive = set(stimulus[values > 0].unique())
    return not negative & positive


def _follows_the_answer(name: str) -> bool:
    return bool(re.search(_AFTER_THE_ANSWER, key(name)) or _AFTER_THE_ANSWER_WORDS.intersection(words_of(name)))


def _trials(cells: Cells, n_options: int, apart: set[str]) -> _Trials:
    levels = [column.factorize()[0] for name, column in cells.whole.items() if key(str(name)) in apart]
    person = combined(cells.person, *levels)
    stimulus = cells.coded["stimulus"].to_numpy()
    correct = cells.coded["correct"].to_numpy(float)
    answers = [cells.coded[name].fillna(0).to_numpy() for name in ("given_confidence", "rt") if name in cells.coded]
    return _Trials(
        person=person,
        correct=correct,
        stimulus=stimulus,
        accuracy=centred(correct, combined(person, stimulus)),
        most_explained=1 - 1 / (n_options * max(correct.mean(), 1 / n_options)),
        answers=[shares_below(values) for values in answers],
    )


def _candidate(name: str, column: pd.Series, trials: _Trials) -> _Candidate | None:
    """A column that moves accuracy as difficulty could, or None."""
    values = numbers_in(column)
    if is_signed(column, pd.Series(trials.stimulus, column.index)):
        values = values.abs()
    numeric = bool(values.notna().all())
    levels = (values if numeric else relabel(column.fillna(""), code)).factorize()[0]
    n_levels = pd.Series(levels).groupby(trials.person).nunique()
    is_discrete = n_levels.max() <= MAX_LEVELS and n_levels.sum() * MIN_TRIALS_A_LEVEL <= len(levels)
    if n_levels.median() < 2 or not (is_discrete or numeric):
        return None
    by_person = values.groupby(trials.person)
    only_rises = numeric and bool((by_person.diff().dropna() >= 0).all())
    if not is_discrete:
        if (by_person.diff().dropna() >= 0).mean() > 0.95:  # a counter or a clock, which may restart
            return None
        levels = np.ceil(by_person.rank(pct=True).to_numpy() * N_BINS).astype(int)
    elif numeric and levels.max() >= 2 * n_levels.max():  # each person has values of their own
        levels = by_person.rank(method="dense").to_numpy(int)
    effect = effect_of(levels, trials.accuracy, trials.person)
    if not _reaches(effect, SUSPECT if only_rises else FACTOR):  # the number of a block is seldom meant as a factor
        return None
    if effect.share > trials.most_explained + 0.1:  # only feedback says that much
        return None
    is_copy = any(effect_of(levels, ranks, trials.person).share > 0.85 for ranks in trials.answers)
    if is_copy or not _levels_share_stimuli(levels, trials):
        return None
    is_planned = only_rises or bool(re.search(_OF_THE_DESIGN, key(name)))
    is_factor = is_discrete and (is_planned or _is_balanced(levels, trials.person))
    return _Candidate(name, levels, effect, is_factor, numeric and _is_staircase(values, trials))


def _reaches(effect: Effect, least: Effect) -> bool:
    return effect.share >= least.share and effect.p <= least.p


def _levels_share_stimuli(levels: np.ndarray, trials: _Trials) -> bool:
    """A level with one stimulus has no d', as with the pictures of a category."""
    n_stimuli = pd.Series(trials.stimulus).groupby(combined(trials.person, levels)).transform("nunique")
    return trials.stimulus.max() == 0 or (n_stimuli > 1).mean() > 0.9


def _is_balanced(levels: np.ndarray, person: np.ndarray) -> bool:
    """Whether levels are as common as each other, or as common for each person. People's answers are neither."""
    counts = pd.DataFrame({"person": person, "level": levels}).value_counts()
    by_person = counts.groupby("person")
    n_trials = by_person.transform("sum")
    expectations = [n_trials / by_person.transform("size")]
    if by_person.ngroups >= 3:
        expectations.append(n_trials * counts.groupby("level").transform("sum") / counts.sum())
    degrees = len(counts) - by_person.ngroups
    for expected in expectations:
        chi_square = (counts**2 / expected).sum() - counts.sum()
        if chi_square < degrees + max(_UNEVEN * counts.sum(), 4 * np.sqrt(2 * degrees)):
            return True
    return False


def _is_staircase(values: pd.Series, trials: _Trials) -> bool:
    """Whether the value steps toward its easy side after an error, more than it does after a correct answer."""
    steps = -values.groupby(trials.person).diff(-1).to_numpy()
    known = ~np.isnan(steps)
    easy_side = np.sign(centred(values.to_numpy(), trials.person) @ trials.accuracy)
    easier = np.sign(steps[known]) * easy_side
    wrong = trials.correct[known] == 0
    # Values that are drawn afresh for each trial also tend to be easier after a hard one, but far less surely.
    slow = np.abs(steps[known]).mean() < 0.8 * np.abs(centred(values.to_numpy(), trials.person)).mean() * np.sqrt(2)
    return bool(wrong.any() and slow and easier[wrong].mean() - easier[~wrong].mean() > 0.5)


def _crossed_factors(candidates: list[_Candidate], trials: _Trials) -> list[str]:
    """The strongest factor, and each further one that still moves accuracy and leaves enough trials in a level."""
    names = []
    cell = trials.person
    for candidate in candidates:
        crossed = combined(cell, candidate.levels)
        n_levels = pd.Series(crossed).groupby(trials.person).nunique()
        fits = n_levels.max() <= MAX_LEVELS and n_levels.sum() * MIN_TRIALS_A_LEVEL <= len(crossed)
        if candidate.is_factor and fits and _reaches(effect_of(candidate.levels, trials.accuracy, cell), FACTOR):
            names.append(candidate.name)
            cell = crossed
    return names


def _with_factors(cells: Cells, names: list[str], account: Account) -> Cells:
    columns = []
    for name in names:
        column = cells.whole[name].fillna("").replace("", EMPTY)
        if is_signed(column, cells.coded["stimulus"]):
            column = relabel(numbers_in(column).abs().astype(str), code)
        columns.append(column)
    levels = columns[0].str.cat(columns[1:], sep=" / ") if len(columns) > 1 else columns[0]
    account.notes.append(
        f"accuracy changes with {' and '.join(names)} within people, so measures are estimated within those levels "
        f"({option('columns', {'difficulty': NONE})} pools them)"
    )
    return cells.with_role("difficulty", levels, " / ".join(names))
