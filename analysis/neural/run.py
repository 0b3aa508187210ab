"""The whole of `howsure decode`: from files to a folder of results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .recordings import read_recordings
from .report import LAYOUT, write_decoded
from .result import Decoded, decode
from .settings import DecodeSettings


def decode_files(
    paths: Iterable[Path | str] | Path | str,
    out: Path | str,
    trials: Iterable[Path | str] | Path | str = (),
    settings: DecodeSettings | None = None,
    participant: str | None = None,
    **options: Any,
) -> tuple[Decoded, Path]:
    """Read, decode and write. The arguments other than `out` are those of `read_recordings`.

    Args:
        out: The folder for the result. One that cannot be used is refused before the long work begins.

    Returns:
        The result, and the path of its report.
    """
    LAYOUT.prepare(Path(out))
    recordings = read_recordings(paths, trials, settings, participant, **options)
    result = decode(recordings, settings)
    return result, write_decoded(result, out)
