"""The base of every class of settings that a user fills in, by keywords in Python or by options of a command."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from .advice import option
from .errors import InputError


def _as_names(given: Any) -> Any:
    """A string is one name or several joined by commas, and never a list of letters."""
    if isinstance(given, str):
        return tuple(name.strip() for name in given.split(","))
    return given


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class ValidatedSettings(BaseModel):
    """Settings that are given by keyword, are checked at once, and cannot change afterwards.

    State a range in the field, as in `lapse: float = Field(0.05, ge=0, le=0.5)`. For any other rule, raise an
    `InputError` in a pydantic validator, and its message reaches the user as it stands.

    Raises:
        InputError: If a keyword is unknown or a value cannot be used. It names the setting as its user spells it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise _explained(type(self), error.errors()[0]) from None

    def changed(self, **changes: Any) -> Self:
        """Return a copy with these settings changed. It is checked again, as a whole."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**(kept | changes))


def refuse_unknown(given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword that is not among those `known`, and name the nearest one."""
    for name in given:
        if name not in known:
            raise InputError(_no_such_setting(name, list(known)))


def _explained(model: type[BaseModel], problem: Mapping[str, Any]) -> InputError:
    """Put one of pydantic's errors as a cause and a remedy."""
    raised = problem.get("ctx", {}).get("error")
    if isinstance(raised, InputError):
        return raised
    reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    if not problem["loc"]:
        return InputError(f"{reason}.")

    name = str(problem["loc"][0])
    if name not in model.model_fields:
        return InputError(_no_such_setting(name, list(model.model_fields)))
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return InputError(f"{option(name)} has no default. Give it.")
    limits = _limits(model, name)
    if limits and problem["type"].startswith(("greater_than", "less_than", "finite_number")):
        remedy = f"Give a number that is {limits}"
    else:
        remedy = reason.replace("Input should", "It should")
    return InputError(f"{option(name)} cannot be {problem['input']!r}. {remedy}.")


def _no_such_setting(name: str, known: list[str]) -> str:
    closest = difflib.get_close_matches(name.casefold(), known, n=1)
    if closest:
        return f"There is no setting {name!r}. Did you mean {option(closest[0])}?"
    return f"There is no setting {name!r}. The settings are: {', '.join(map(option, known))}."


def _limits(model: type[BaseModel], name: str) -> str:
    """Both ends of a field's range, such as "at least 0 and at most 0.5". pydantic names only the one that failed."""
    words = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    limits = []
    for attribute, word in words.items():
        for constraint in model.model_fields[name].metadata:
            limit = getattr(constraint, attribute, None)
            if limit is not None:
                limits.append(f"{word} {limit:.12g}")
    return " and ".join(limits)
