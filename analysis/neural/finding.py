"""Finding the recordings among the files and folders that a user names."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import listed
from ...trials.tables.loading import bids_entities
from .blackrock import NSX_ENDING, best_for_decoding

_RECORDING = r"(?i)\.(xdf|fif|fif\.gz|edf|bdf|gdf|vhdr|set|cnt|mefd|mff|ns[1-9x]|nwb)$"
_LATER_PIECE = r"(raw|epo)-\d+\.fif$"  # MNE finds the later pieces of a split file by itself


def find_recordings(paths: Iterable[Path | str], task: str | None) -> list[Path]:
    """Each recording once, in the order given.

    Args:
        paths: Files, folders of them, or BIDS data sets.
        task: The BIDS task to take from a folder that has several.
    """
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if path.is_dir() and not re.search(_RECORDING + r"|\.ds$", path.name):
            files += _inside(path, task)
        elif path.suffix.lower() == ".nev":
            files += _signals_beside(path)
        else:
            files.append(path)
    return _one_of_each([file for file in files if _is_readable(file, files)])


def recording_stem(path: Path) -> str:
    """The name that a recording shares with its tables: `p1` for `p1_raw.fif`."""
    return re.sub(r"(?i)([-_](raw|epo|i?eeg))?\.\w+(\.gz)?$", "", path.name)


def _inside(folder: Path, task: str | None) -> list[Path]:
    pattern = "sub-*/**/*eeg.*" if (folder / "dataset_description.json").exists() else "**/*"
    found = []
    for file in sorted(folder.glob(pattern)):
        hidden = any(part.startswith((".", "~")) for part in file.relative_to(folder).parts)
        if re.search(_RECORDING, file.name) and not hidden and not re.search(_LATER_PIECE, file.name):
            found.append(file)
    if not found:
        raise InputError(f"{folder} holds no recording of a kind that is known by its ending. Name the files.")

    tasks = sorted({bids_entities(file).get("task", "") for file in found})
    if task in tasks:
        return [file for file in found if bids_entities(file).get("task") == task]
    if len(tasks) > 1:
        remedies = [Remedy(f"To decode {name}", task=name) for name in tasks[:6] if name]
        raise Doubt(f"{folder} holds the tasks {listed(tasks)}.", *remedies)
    return found


def _signals_beside(events: Path) -> list[Path]:
    """The NSx files that go with Blackrock's NEV file."""
    beside = (file for file in sorted(events.parent.iterdir()) if file.stem == events.stem)
    signals = [file for file in beside if re.fullmatch(NSX_ENDING, file.suffix)]
    if not signals:
        raise InputError(
            f"{events} holds only events and spikes. Put its signal, such as {events.stem}.ns3, beside it."
        )
    return signals


def _is_readable(file: Path, others: list[Path]) -> bool:
    """False for an NWB file beside its converted copy. Passing over one without a copy would lose a participant."""
    if file.suffix.lower() != ".nwb":
        return True
    if any(other != file and other.with_suffix("") == file.with_suffix("") for other in others):
        return False
    raise InputError(
        f"{file} is an NWB file, which howsure cannot read. No option mends this: export the recording as EDF, "
        "BrainVision or FIF, with its trials in a CSV file of the same name."
    )


def _one_of_each(files: list[Path]) -> list[Path]:
    """Without repeats. Blackrock can store one recording at several rates, which would double its trials."""
    alike: dict[Path, list[Path]] = {}
    for file in files:
        whole = file.resolve()
        alike.setdefault(whole.with_suffix(".nsx") if re.fullmatch(NSX_ENDING, file.suffix) else whole, []).append(file)
    return [best_for_decoding(own) if key.suffix == ".nsx" else own[0] for key, own in alike.items()]
