"""The error that commands show as one message."""

from pydantic import ValidationError


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the remedy."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    reason = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{where}: {reason}".removeprefix(": ").replace("Value error, ", "")
