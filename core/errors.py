"""The error that commands show as one message."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the remedy."""
