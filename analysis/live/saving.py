"""Where `live` writes, so that a lab that gives every session the same --out loses nobody's results."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.writing import locked, unused_path
from ...trials import Header
from ..report.folder import Layout, check_folder, stored_provenance
from ..report.output import write_result
from ..results import Result

DECODING_FOLDER = "neural"


def stream_input(n_records: int) -> dict[str, str]:
    """How a result lists a session that came over LSL. `Destination` knows its own results by this."""
    return {"stream": "LSL", "records": str(n_records)}


class Destination:
    """Chooses the folders for one monitor's results.

    Args:
        out: The folder that the user named. It is used unless it holds a result that must be kept.
        replace_simulated: Whether a result of simulated data may be replaced, as it is by each new demo.
    """

    def __init__(self, out: Path, replace_simulated: bool = False) -> None:
        self.out = out
        self._replace_simulated = replace_simulated
        self._session_folder: Path | None = None  # once a session is followed

    def prepare(self, layout: Layout) -> None:
        """Refuse, before the session, a folder that cannot be written or in which the user's files are in the way."""
        check_folder(self.out, list)
        if not stored_provenance(self.out):
            layout.prepare(self.out)

    def choose_folder(self, header: Header, n_records: float = float("inf")) -> Path:
        """The folder for a session's result, when `n_records` of it have been received."""
        name = re.sub(r"[^\w-]", "_", f"{header.participant[:64]}_{header.session[:8]}")
        candidates = [self.out, self.out / name]
        usable = [folder for folder in candidates if self._may_take(folder, header.session, n_records)]
        self._session_folder = usable[0] if usable else unused_path(self.out / name)
        return self._session_folder

    def write_result(self, result: Result, header: Header, n_records: int) -> Path:
        """Write the result of a session's first `n_records`, and return the report's path."""
        with self._turn():
            return write_result(result, self.choose_folder(header, n_records))

    def write_decoding(self, write: Callable[[Path], Path]) -> Path:
        """Have `write` put a decoding result in a folder, and return what it returns.

        Even the same session's earlier decoding is kept: a restarted monitor lacks the signal of the trials before it.
        """
        with self._turn():
            if self._session_folder is None:  # the trials came from another task's markers
                return write(self.out if self._is_free(self.out) else unused_path(self.out / DECODING_FOLDER))
            usual = self._session_folder / DECODING_FOLDER
            return write(usual if self._is_expendable(usual) else unused_path(usual))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Two monitors that end together must not both find a folder free."""
        self.out.mkdir(parents=True, exist_ok=True)
        with locked(self.out / ".howsure-live.lock"):
            yield

    def _is_expendable(self, folder: Path) -> bool:
        return self._replace_simulated and stored_provenance(folder).get("simulated") is True

    def _is_free(self, folder: Path) -> bool:
        return not (folder / "result.json").exists() or self._is_expendable(folder)

    def _may_take(self, folder: Path, session: str, n_records: float) -> bool:
        """Whether the folder is free, or holds what a monitor wrote from no more than that much of this session."""
        if self._is_free(folder):
            return True
        match stored_provenance(folder).get("inputs"):
            case [{"stream": "LSL", "session": earlier_session, "records": earlier_records}]:
                return earlier_session == session and int(earlier_records) <= n_records
        return False
