"""One row for each trial, from files that give the choice and the rating a row each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import code, key, listed, relabel
from .columns import NONE
from .pairing import ASKS_FOR_CONFIDENCE, Kinds, Pairs, asks_for_confidence, pair_rows, says_confidence
from .reading import Reading
from .screens import Screens, without_blanks
from .sheet import Sheet, role_keys

_GLANCE = 5_000  # rows that are enough to see that a file has one row for each trial
_MAX_KINDS = 40  # labels in a column that tells kinds of row apart
_MIN_PAIRS = 5
_MAX_UNPAIRED = 0.25  # share of the answered choices, or of the ratings, beyond which a join is in doubt
_SCALE = re.compile(r"(?i)slider|likert|rating|scale")
_JOINED = "confidence"  # the new column, for ratings that shared the column of responses


def one_row_per_trial(path: Path, sheet: Sheet, reading: Reading) -> tuple[Sheet, Mapping[str, str]]:
    """Join each row of a choice to the row of its rating, if the file keeps them apart.

    Returns:
        The sheet, and the names of columns by role, which take the place of `reading.columns` for this file. A joined
        sheet has the rows of the choices, with their ratings in one more column. A missed choice or rating is blank.
    """
    screens = Screens(sheet, reading.columns)
    # A column of ratings that is named but absent must be reported as that, and not be made up by a join.
    named = key(reading.columns.get("confidence", _JOINED))
    is_absent = named != _JOINED and screens.role("confidence") is None
    if is_absent or key(reading.rows or "") == NONE:
        return sheet, reading.columns

    if reading.rows is None:
        pairs = _find_pairs(path, sheet, screens)
        if pairs is None:
            return sheet, reading.columns
    else:
        pairs = pair_rows(screens, _stated_kinds(path, screens, reading.rows), _answers(screens))
        _refuse_disorder(path, screens, pairs)
    return _joined(sheet, screens, pairs)


def _rating_position(screens: Screens) -> int | None:
    """The column that holds only ratings, if they do not share the column of responses."""
    at = screens.role("confidence")
    return None if at == screens.role("response") else at


def _answers(screens: Screens) -> pd.Series:
    """Each row's rating, or else its response."""
    ratings = screens.column(_rating_position(screens))
    return ratings.mask(ratings == "", screens.responses).mask(screens.is_event, "")


# Telling the kinds of row apart


def _stated_kinds(path: Path, screens: Screens, stated: str) -> Kinds:
    """From `COLUMN=CHOICE,RATING`, in which several labels of one kind are joined by +."""
    name, _, given = stated.partition("=")
    if "," not in given:
        raise InputError(f"Give COLUMN=CHOICE,RATING, as in {option('rows', 'task=choice,confidence')}")
    at = screens.position([key(name)])
    if at is None:
        raise InputError(
            f"{path} has no column {name!r} to join rows by. Its columns are: {listed(screens.header, 60)}."
        )
    labels = screens.column(at)
    by_code = {code(label): label for label in labels.unique()}

    def find(text: str) -> list[str]:
        wanted = [code(text)] if code(text) in by_code else [code(part) for part in text.split("+")]
        return [by_code[label] for label in wanted if label in by_code]

    for comma in re.finditer(",", given):  # a label may hold a comma too
        choice = find(given[: comma.start()])
        rating = find(given[comma.end() :])
        if choice and rating and not set(choice) & set(rating):
            return Kinds(screens.header[at], labels, choice, rating)
    raise InputError(
        f"{path}: {option('rows')} needs one label of {screens.header[at]} for choices and another for ratings, "
        f"and {given!r} does not give them. Its labels are: {listed(list(filter(None, by_code.values())), 30)}."
    )


def _find_pairs(path: Path, sheet: Sheet, screens: Screens) -> Pairs | None:
    """The pairs if they are certain, or None for a file with one row for each trial. Anything between is refused."""
    start = sheet._replace(cells=sheet.cells.iloc[:_GLANCE])
    if _rating_position(screens) is not None:
        if not _ratings_stand_alone(start, screens):
            return None
    elif len(sheet.cells) > _GLANCE and not _candidates(Screens(start, screens.chosen))[0]:
        return None
    candidates, certain = _candidates(screens)
    if not candidates:
        return None
    answers = _answers(screens)
    pairs = max(candidates, key=lambda pairs: _merit(pairs, answers))
    _refuse_disorder(path, screens, pairs)

    rivals = _other_questions(screens, pairs, answers)
    n_unrated = (answers[pairs.choices.difference(pairs.rating_of.index)] != "").sum()
    if not certain:
        doubt = "nothing says that the second is a rating of confidence"
    elif rivals:
        doubt = f"rows of {listed(rivals)} have responses too"
    elif n_unrated > _MAX_UNPAIRED * len(pairs.choices):
        doubt = f"{n_unrated:,} of {len(pairs.choices):,} choices have no rating after them"
    else:
        return pairs
    raise _doubt(path, pairs, rivals, doubt)


def _candidates(screens: Screens) -> tuple[list[Pairs], bool]:
    """The ways in which the rows might be joined, and whether the second rows are known to rate confidence."""
    answers = _answers(screens)
    if (answers == "").all():
        return [], False
    candidates = [pair_rows(screens, kinds, answers) for kinds in _possible_kinds(screens, answers)]
    candidates = [pairs for pairs in candidates if len(pairs.rating_of) >= _MIN_PAIRS]
    if _rating_position(screens) is not None:
        return candidates, True
    named = [pairs for pairs in candidates if says_confidence(screens, pairs)]
    if named:
        return named, True
    return [pairs for pairs in candidates if _looks_like_two_questions(pairs, answers)], False


def _ratings_stand_alone(sheet: Sheet, screens: Screens) -> bool:
    """Whether the rows that have a rating hold no choice. This is quick, as every ordinary file passes through it."""
    ratings = without_blanks(sheet.cells[screens.role("confidence")])
    rated = ratings != ""
    choice_at = screens.role("response")
    if choice_at is None:
        choice_at = screens.role("correct")
    if choice_at is None or not 0 < rated.mean() < 0.7:
        return False
    choices = without_blanks(sheet.cells[choice_at])
    if (choices[rated] == "").mean() > 0.9:
        return True
    # The column of responses may repeat the rating, or the number of its button.
    return bool((ratings[rated].groupby(choices).nunique() == 1).all() and (choices[~rated] != "").any())


def _possible_kinds(screens: Screens, answers: pd.Series) -> Iterator[Kinds]:
    """For each column with a few labels, each label that may be the ratings', with the labels that come before it."""
    answered = answers != ""
    rating_at = _rating_position(screens)
    rated = screens.column(rating_at) != ""
    outcomes = {*screens.response_positions, *map(screens.role, ("confidence", "correct", "rt", "participant"))}
    outcomes |= {screens.answer_position, screens.position(["stimulus"]), screens.position(["incorrect"])}
    columns: dict[str | None, pd.Series] = {
        name: screens.column(at) for at, name in enumerate(screens.header) if at not in outcomes
    }
    # Where no column has labels, the ratings may show in their own column, or in the question on the screen.
    shown = screens.column(screens.role("stimulus"))
    is_rating = rated if rating_at is not None else asks_for_confidence(screens.named("stimulus"))
    columns[None] = screens.column(None).mask(answered | (shown != ""), "other").mask(is_rating, "asked")

    for name, labels in columns.items():
        own = labels[answered]
        counts = own.value_counts()
        if not 2 <= len(counts) <= _MAX_KINDS:
            continue
        # A screen that always gets the same response, such as "Press space", is no choice.
        is_varied = answers[answered].groupby(own).transform("nunique") > 1
        for rating in counts.index[counts >= max(_MIN_PAIRS, len(own) / 8)]:
            is_rating = own == rating
            if rating_at is not None and (is_rating & rated).sum() < 0.9 * rated.sum():
                continue
            steps = own[is_varied | is_rating] if (is_varied & ~is_rating).any() else own
            previous = steps.groupby(screens.people).shift()
            before = previous[(steps == rating) & (previous != rating)].value_counts()
            if before.sum() < is_rating.sum() / 3:
                continue
            # Choices may have several labels, such as one for practice. Those share the main label's responses.
            options = answers[answered & (labels == before.idxmax())].unique()
            shares_options = answers[answered].isin(options).groupby(own).mean() > 0.9
            choice = [label for label, n in before.items() if shares_options[label] and n >= counts[label] / 2]
            yield Kinds(name, labels, [str(label) for label in choice or [before.idxmax()]], [str(rating)])


def _looks_like_two_questions(pairs: Pairs, answers: pd.Series) -> bool:
    """Whether the rows alternate between two sets of responses, unlike trials of two alternating conditions."""
    choices = set(answers[pairs.rating_of.index]) - {""}
    ratings = set(answers[pairs.rating_of]) - {""}
    alternate = len(pairs.rating_of) >= 0.8 * len(pairs.ratings) and len(pairs.rating_of) >= 2 * _MIN_PAIRS
    differ = len(choices & ratings) <= len(choices | ratings) * 2 / 3
    has_scale = any(_SCALE.search(label) for label in pairs.kinds.rating)
    return alternate and min(len(choices), len(ratings)) >= 2 and (differ or has_scale)


def _merit(pairs: Pairs, answers: pd.Series) -> tuple[bool | int, ...]:
    """Higher for the likelier way to read the file. The first criterion that differs decides."""
    kinds = pairs.kinds
    options = answers[pairs.rating_of.index]
    return (
        options[options != ""].nunique() >= 2,  # the choices vary
        kinds.column is not None,
        not pairs.ratings_come_first,
        any(ASKS_FOR_CONFIDENCE.search(label) for label in kinds.rating),
        len(pairs.rating_of),
        -len(kinds.choice),
        -int(kinds.labels.isin([*kinds.choice, *kinds.rating]).sum()),  # few other screens share the labels
    )


def _other_questions(screens: Screens, pairs: Pairs, answers: pd.Series) -> list[str]:
    """Labels of further rows with varied responses that come before the ratings. Each could be the choice."""
    kinds = pairs.kinds
    places = pd.Series(range(len(answers)), answers.index)
    first_rating = places[pairs.ratings].groupby(screens.people).min()
    rivals = []
    for label, responses in answers[answers != ""].groupby(kinds.labels):
        if label in (*kinds.choice, *kinds.rating) or len(responses) < len(pairs.ratings) / 2:
            continue
        is_varied = responses.value_counts(normalize=True).max() < 0.95
        first_response = places[responses.index].groupby(screens.people).min()
        if is_varied and (first_response.reindex(first_rating.index) < first_rating).any():
            rivals.append(str(label))
    return rivals


# Refusals


def _doubt(path: Path, pairs: Pairs, rivals: list[str], doubt: str) -> InputError:
    kinds = pairs.kinds
    cause = f"{path} seems to give each trial a row for the choice and a row for the rating, but {doubt}."
    if kinds.column is None:
        return InputError(f"{cause} Add a column that says which rows are which, and name it with {option('rows')}.")
    options = [Kinds(kinds.column, kinds.labels, [label], kinds.rating) for label in rivals]
    remedies = [
        Remedy(
            f"If the rows whose {kinds.column} is {_either(option.choice)} are the choices, and those whose "
            f"{kinds.column} is {_either(option.rating)} are their confidence ratings",
            rows=option.option,
        )
        for option in (*options, kinds)
    ]
    return Doubt(cause, *remedies)


def _refuse_disorder(path: Path, screens: Screens, pairs: Pairs) -> None:
    """Orders of rows that no option can join."""
    remedy = "No option joins such rows. Save the file with each trial's choice and rating on one row."
    if pairs.ratings_come_first:
        raise InputError(f"{path} has each rating on a row before that of its choice. {remedy}")
    n_ratings = len(pairs.ratings)
    if len(pairs.rating_of) <= (1 - _MAX_UNPAIRED) * n_ratings:
        raise InputError(
            f"{path}: only {len(pairs.rating_of):,} of {n_ratings:,} rows of ratings come after a choice. "
            f"The rows may have been sorted, or a trial may have several ratings. {remedy}"
        )
    questions = [at for at in screens.response_positions if "." in screens.header[at]]
    asked = [screens.header[at] for at in questions if (screens.column(at)[pairs.rating_of] != "").mean() > 0.5]
    if len(asked) > 1 and _rating_position(screens) is None:
        remedies = [Remedy(f"If {name} is the confidence", columns={"confidence": name}) for name in asked]
        raise Doubt(f"{path}: the rows of ratings answer several questions.", *remedies)


def _either(labels: Sequence[str]) -> str:
    return " or ".join(label or "empty" for label in labels)


# Joining


def _joined(sheet: Sheet, screens: Screens, pairs: Pairs) -> tuple[Sheet, dict[str, str]]:
    lines = pairs.choices.sort_values()
    header = list(sheet.header)
    cells = sheet.cells.loc[lines, list(range(len(header)))]
    chosen = dict(screens.chosen)

    rating_at = _rating_position(screens)
    source = screens.responses if rating_at is None else screens.column(rating_at)
    ratings = source[pairs.rating_of].set_axis(pairs.rating_of.index).reindex(lines, fill_value="")
    if rating_at is None:
        rating_at = len(header)
        header.append(f"joined {_JOINED}" if _JOINED in header else _JOINED)
    cells[rating_at] = ratings
    chosen["confidence"] = header[rating_at]

    used = [at for at in screens.response_positions if at != rating_at and (screens.column(at)[lines] != "").any()]
    if used:
        cells[used[0]] = screens.column(used[0]).mask(screens.timed_out, "")[lines]
        chosen.setdefault("response", header[used[0]])
    participant_at = screens.role("participant")
    if participant_at is not None and key(header[participant_at]) not in role_keys("participant"):
        chosen.setdefault("participant", header[participant_at])
    if "stimulus" not in chosen:
        chosen |= _stimulus_column(screens, lines)
    return Sheet(header, cells, (*sheet.notes, *_notes(pairs))), chosen


def _stimulus_column(screens: Screens, lines: pd.Index) -> dict[str, str]:
    """In these files `stimulus` is often a picture's path or HTML. Then the right answer gives the category."""
    responses = relabel(screens.responses[lines], code)
    stimuli = relabel(screens.column(screens.role("stimulus"))[lines], code)
    if stimuli.isin(set(responses) - {""}).mean() > 0.9:
        return {}
    if screens.answer_position is not None and (screens.column(screens.answer_position)[lines] != "").any():
        return {"stimulus": screens.header[screens.answer_position]}
    if stimuli.nunique() < 2:  # a prompt that never changes, or no such column
        return {"stimulus": NONE}
    return {}


def _notes(pairs: Pairs) -> list[str]:
    """Without counts, so that many files with the same layout share one note."""
    kinds = pairs.kinds
    if kinds.column is None:
        notes = ["joined each row of a choice to the row of a rating after it"]
    else:
        choice = _either(sorted(kinds.choice))
        notes = [f"joined each choice ({kinds.column} is {choice}) to the rating after it ({_either(kinds.rating)})"]
    if len(pairs.rating_of) < len(pairs.ratings):
        notes.append("left out ratings that follow no choice")
    if pairs.n_retries:
        notes.append("of several attempts at a choice, the first is used")
    return notes
