"""What each row says, in a file that has a row for each screen of a trial, as jsPsych, lab.js and Gorilla write."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property

import pandas as pd

from ...core.labels import code, key, relabel
from .cells import BLANKS
from .columns import NONE
from .sheet import ENTRY, Sheet, cell_text, role_keys

# Keys of column names, beside those that are recognised in any table.
_MORE_NAMES = {
    "participant": ["participantprivateid"],
    "response": ["keypress", "buttonpressed"],  # jsPsych 6 has a column for each kind of response
}
_ANSWER_NAMES = ["correctresponse", "correctanswer", "corrans", "correctkey", "answer", "spreadsheetanswer"]
_TRIAL_NUMBER = re.compile(r"trials?(number|num|nr|no|n|id|count|counter)?|spreadsheetrow")
_QUESTION = re.compile(r"(?i)responses?\..+")  # a survey's answer, from JSON such as {"response": {"Q0": 3}}


class Screens:
    """The rows of a file, ordered by participant and otherwise as they stand.

    Args:
        sheet: The file.
        chosen: The names that the user gave for columns, by role.

    Columns are given by position, and a role that has no column has the position None.
    """

    def __init__(self, sheet: Sheet, chosen: Mapping[str, str]) -> None:
        self.header = sheet.header
        self.chosen = chosen
        self._cells = sheet.cells
        self._columns: dict[int, pd.Series] = {}

    def position(self, keys: Iterable[str]) -> int | None:
        """The first of these columns that the file has."""
        own_keys = [key(name) for name in self.header]
        return next((own_keys.index(wanted) for wanted in keys if wanted in own_keys), None)

    def role(self, role: str) -> int | None:
        name = self.chosen.get(role)
        if name is None:
            keys = [*role_keys(role), *_MORE_NAMES.get(role, [])]
            return self.position(wanted for wanted in keys if wanted != "trialtype")  # here, that names a plugin
        if key(name) == NONE:
            return None
        return self.header.index(name) if name in self.header else self.position([key(name)])

    def column(self, at: int | None) -> pd.Series:
        """A column's cells by line, with "" for every spelling of a blank."""
        if at is None:
            return pd.Series("", self.people.index, dtype=str)
        if at not in self._columns:
            self._columns[at] = without_blanks(self._cells[at]).reindex(self.people.index)
        return self._columns[at]

    def named(self, column_key: str) -> pd.Series:
        return self.column(self.position([column_key]))

    @cached_property
    def people(self) -> pd.Series:
        """A number for each participant's rows. A choice and a rating are joined only where it is the same."""
        identities = pd.Series("", self._cells.index, dtype=str)
        for at in (self.role("participant"), self.position([ENTRY])):
            if at is not None:
                cells = self._cells[at].str.strip()
                identities += "\n" + cells.mask(cells == "").ffill().fillna("")  # some rows may not repeat the ID
        return pd.Series(identities.factorize()[0], identities.index).sort_values(kind="stable")

    @cached_property
    def answer_position(self) -> int | None:
        """The column of the response that would have been right."""
        if "stimulus" in self.chosen:
            return self.role("stimulus")
        return self.position(_ANSWER_NAMES)

    @cached_property
    def response_positions(self) -> list[int]:
        """Every column in which a screen may have stored its response, with the likeliest first."""
        keys = [*role_keys("response"), *_MORE_NAMES["response"]]
        found = [self.role("response"), *(self.position([wanted]) for wanted in keys)]
        found += [at for at, name in enumerate(self.header) if _QUESTION.fullmatch(name)]
        return [at for at in dict.fromkeys(found) if at is not None]

    @cached_property
    def trial_number_positions(self) -> list[int]:
        return [at for at, name in enumerate(self.header) if _TRIAL_NUMBER.fullmatch(key(name))]

    @cached_property
    def responses(self) -> pd.Series:
        """What was answered on each row, or "". A screen that timed out has no answer, whatever it shows."""
        responses = self.column(None)
        for at in self.response_positions:
            responses = responses.mask(responses == "", self.column(at))
        return relabel(responses, _only_answer).mask(self.timed_out, "")

    @cached_property
    def timed_out(self) -> pd.Series:
        flagged = relabel(self.named("timedout"), code) == "1"
        return flagged | (self.named("responsetype").str.lower() == "timedout")

    @cached_property
    def is_event(self) -> pd.Series:
        """Gorilla's rows that are no response: a fixation ended, a sound began, a slider moved.

        They may have text in the column of responses, and they share their screen's name.
        """
        zone = self.named("zonetype")
        is_event = pd.Series(False, zone.index)
        if zone.str.startswith("response_").any():
            is_event |= ~zone.str.startswith("response_")
            if (zone == "response_slider_endValue").any():
                is_event |= zone == "response_slider"
        kind = self.named("responsetype")
        if (kind == "response").any() and kind.isin(["info", "continue", "action"]).any():
            is_event |= kind != "response"
        return is_event & ~self.timed_out

    @cached_property
    def is_retry(self) -> pd.Series:
        """Gorilla's rows for a second or later response on one screen."""
        return pd.to_numeric(self.named("attempt"), errors="coerce") > 1


def without_blanks(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    return cells.mask(cells.str.lower().isin([*BLANKS, "undefined"]), "")


def _only_answer(cell: str) -> str:
    """The 3 of {"Q0":3}, which is how a CSV file has the response to a survey with one question."""
    if not cell.startswith('{"'):
        return cell
    try:
        answers = list(json.loads(cell).values())
    except (ValueError, RecursionError):
        return cell
    return cell_text(answers[0]) if len(answers) == 1 else cell
