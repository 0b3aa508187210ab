"""Templates: the commented TOML files that hold every default, and that users start their own files from."""

from pathlib import Path

from ..core.advice import option
from ..core.errors import InputError
from ..core.writing import write_file
from .protocol import PROTOCOLS, protocol_template
from .settings import built_in

OTHER_TEMPLATES = ("rig", "exclusions")  # besides one for each task


def write_template(kind: str, path: Path) -> None:
    """Write the template of a task, of the rig file or of the exclusion rules. No file is ever replaced."""
    if kind in PROTOCOLS:
        text = protocol_template(kind)
    elif kind in OTHER_TEMPLATES:
        text = built_in(kind).read_text("utf-8")
    else:
        raise InputError(f"There is no template {kind!r}. Choose from: {', '.join([*PROTOCOLS, *OTHER_TEMPLATES])}.")
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or name another file with {option('out')}.")
    write_file(path, text.encode())
