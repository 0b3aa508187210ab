"""Which rows are choices, which are ratings, and which rating belongs to which choice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ...core.labels import key
from .screens import Screens
from .sheet import role_keys

ASKS_FOR_CONFIDENCE = re.compile(r"(?i)confiden|(?<![a-z])conf(?![a-z])|certain|how sure")
_FEW_STIMULI = 0.2  # distinct stimuli for each trial, below which an unseen one belongs to another kind of screen


@dataclass(frozen=True)
class Kinds:
    """How one column tells the rows of choices from those of ratings."""

    column: str | None  # None where only the filled cells tell them apart
    labels: pd.Series  # of each row
    choice: Sequence[str]
    rating: Sequence[str]

    @property
    def option(self) -> str:
        """As `--rows` takes it."""
        return f"{self.column}={'+'.join(self.choice)},{'+'.join(self.rating)}"


@dataclass(frozen=True)
class Pairs:
    """Rows are given by line."""

    kinds: Kinds
    choices: pd.Index  # missed ones too
    ratings: pd.Index
    rating_of: pd.Series  # a rating's line, by the line of its choice
    n_retries: int  # later attempts at a choice, which are not used
    ratings_come_first: bool


def pair_rows(screens: Screens, kinds: Kinds, answers: pd.Series) -> Pairs:
    """Give each choice the rating that comes before that participant's next choice, if there is one.

    Args:
        screens: The file's rows.
        kinds: The labels of choices and ratings.
        answers: Each row's response or rating, or "".
    """
    labelled_choice = kinds.labels.isin(kinds.choice) & ~screens.is_event
    labelled_rating = kinds.labels.isin(kinds.rating) & ~screens.is_event
    is_rating = _confidence_questions(screens, labelled_rating)
    # Of several attempts, the first is the choice, and the last is the rating.
    is_rating &= ~_next_among(screens, is_rating, screens.is_retry)
    is_choice = _choices(screens, labelled_choice & ~screens.is_retry, is_rating, answers)
    is_rating &= ~_is_instruction(screens, is_choice, is_rating)

    # A choice of another kind, such as one of practice, also ends the wait for a rating.
    options = answers[is_choice & (answers != "")].unique()
    is_other_choice = ~labelled_choice & ~labelled_rating & ~screens.is_event & answers.isin(options)
    in_sequence = is_choice | is_rating | is_other_choice
    is_regular_step = _previous_among(screens, in_sequence, is_other_choice)[is_rating].mean() > 0.5
    if is_regular_step:
        in_sequence = is_choice | is_rating

    lines = pd.Series(answers.index, answers.index)[in_sequence]
    next_lines = lines.groupby(screens.people).shift(-1)
    rating_of = next_lines[is_choice & _next_among(screens, in_sequence, is_rating)].astype(int)
    ratings_come_first = _ratings_come_first(screens, is_choice, is_rating)

    for at in screens.trial_number_positions:
        numbers = screens.column(at)
        same_trial = numbers[rating_of.index].to_numpy() == numbers[rating_of].to_numpy()
        if len(same_trial) and same_trial.mean() > 0.8:  # or else the column counts screens
            rating_of = rating_of[same_trial]
    n_retries = int((labelled_choice & screens.is_retry).sum())
    return Pairs(kinds, answers.index[is_choice], answers.index[is_rating], rating_of, n_retries, ratings_come_first)


def says_confidence(screens: Screens, pairs: Pairs) -> bool:
    """Whether some column, such as the label or the question, calls the ratings confidence and not the choices."""
    if all(key(label) in role_keys("confidence") for label in pairs.kinds.rating):
        return True
    for at in range(len(screens.header)):
        on_ratings = asks_for_confidence(screens.column(at)[pairs.rating_of])
        on_choices = asks_for_confidence(screens.column(at)[pairs.rating_of.index])
        if on_ratings.mean() > 0.9 and on_choices.mean() < 0.1:
            return True
    return False


def asks_for_confidence(cells: pd.Series) -> pd.Series:
    """Whether each cell speaks of confidence."""
    return cells.isin([cell for cell in cells.unique() if ASKS_FOR_CONFIDENCE.search(cell)])


def _next_among(screens: Screens, among: pd.Series, flags: pd.Series, step: int = 1) -> pd.Series:
    """For each row of `among`, whether that participant's next such row is flagged. False for other rows."""
    neighbours = flags[among].groupby(screens.people).shift(-step, fill_value=False)
    return neighbours.reindex(among.index, fill_value=False)


def _previous_among(screens: Screens, among: pd.Series, flags: pd.Series) -> pd.Series:
    return _next_among(screens, among, flags, step=-1)


def _prompts(screens: Screens) -> pd.Series:
    """What each screen showed, where the file says."""
    return screens.named("stimulus")


def _confidence_questions(screens: Screens, labelled: pd.Series) -> pd.Series:
    """One slider may serve for several questions. If many of them speak of confidence, only those count."""
    asks = labelled & asks_for_confidence(_prompts(screens))
    return asks if asks.sum() >= labelled.sum() / 4 else labelled


def _choices(screens: Screens, labelled: pd.Series, is_rating: pd.Series, answers: pd.Series) -> pd.Series:
    """The choices among the rows with their label, which fixation, feedback and instructions may share.

    A missed choice must be told from those screens, or an earlier choice could be given its rating. So a row is
    judged by how it compares with the choices that were answered and then rated, and not by having a response.
    """
    has_answer = screens.column(screens.answer_position) != ""
    if (labelled & has_answer).sum() >= is_rating.sum() / 2:
        labelled = labelled & has_answer

    prompts = _prompts(screens)
    answered = labelled & (answers != "")
    # On a screen such as "Press space to go on", everyone presses the same key, and one that no choice uses.
    by_prompt = answers[answered].groupby(prompts)
    varied = answered & (by_prompt.transform("nunique") > 1).reindex(answers.index, fill_value=False)
    if varied.sum() >= is_rating.sum() / 2:
        is_frequent = prompts.map(prompts[answered].value_counts()) >= is_rating.sum() / 10
        labelled = labelled & ~(answered & is_frequent & ~answers.isin(answers[varied].unique()))
        answered &= labelled

    rated = answered & _next_among(screens, answered | is_rating, is_rating)
    is_seen = prompts.isin(prompts[rated].unique())
    if prompts[rated].nunique() <= _FEW_STIMULI * rated.sum():
        return labelled & is_seen
    # Each trial has a stimulus of its own. What marks another screen is then that it recurs, or its response.
    recurs = prompts.map(prompts[labelled].value_counts()) > max(2, prompts[rated].value_counts().max())
    odd_response = answered & ~answers.isin(answers[rated].unique())
    return labelled & (is_seen | ~(recurs | odd_response))


def _is_instruction(screens: Screens, is_choice: pd.Series, is_rating: pd.Series) -> pd.Series:
    """Screens with the label of ratings that as a rule follow no choice, such as a button to begin a block."""
    if not is_rating.any():
        return is_rating
    prompts = _prompts(screens)[is_rating]
    shares = prompts.map(prompts.value_counts(normalize=True))
    follows_choice = _previous_among(screens, is_choice | is_rating, is_choice)[is_rating]
    seldom_follows = follows_choice.groupby(prompts).transform("mean") < 0.5
    # An instruction that is shown once may follow a choice by chance, when that choice has no rating.
    is_rare = (shares < 0.05) & (shares.max() > 0.9) & ~asks_for_confidence(prompts)
    repeats_stimulus = prompts.isin(_prompts(screens)[is_choice].unique())
    is_instruction = (seldom_follows | is_rare) & (shares < shares.max()) & ~repeats_stimulus
    return is_instruction.reindex(is_rating.index, fill_value=False)


def _ratings_come_first(screens: Screens, is_choice: pd.Series, is_rating: pd.Series) -> bool:
    """Whether most people begin with a rating and end with a choice. Joining would then be off by one trial."""
    by_person = is_rating[is_choice | is_rating].groupby(screens.people)
    return bool((by_person.first() & ~by_person.last()).mean() > 0.5)
