"""The `howsure` command. Commands import what they need when they run, so that `--help` is instant."""

import io
import platform
import sys

import typer

from . import rtnet
from .check import check
from .decode import decode, patients
from .demo import demo
from .export import export
from .fit import fit
from .live import live
from .paper import paper
from .plan import plan
from .run import run
from .template import template

BAD_INPUT = 2

app = typer.Typer(
    help="Run perceptual confidence experiments and model them, live or afterwards.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo, plan, template, check, run, live, fit, export, decode, patients, paper):
    app.command()(command)
app.add_typer(rtnet.app, name="rtnet")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe should see each line at once, and an ID that the console cannot spell must not end a session.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        app(prog_name="howsure")
    except Exception as error:
        message = _explain(error)
        if message is None:
            raise
        print(f"howsure: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _explain(error: Exception) -> str | None:
    """The cause and the remedy of an error that the user can mend. None for a fault of ours, which shows in full."""
    from ..core.errors import InputError

    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Give it fewer data at a time, or more memory."
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return _without_torch()
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path, its permissions and the disk."
    if isinstance(error, InputError | OSError):
        return str(error)
    return None


def _without_torch() -> str:
    instead = "The face/house task needs no network, and nor does `fit` with --models sdt."
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        return (
            "This runs RTNet, which needs PyTorch, and there is none for Intel Macs. Use another computer, "
            f"or on Apple silicon a Python built for arm64. {instead}"
        )
    return f"This runs RTNet, which needs PyTorch. {instead} To install PyTorch, run: pip install torch"
