"""Finding the file that a table's name for a picture stands for."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple, Self

from ...core.errors import InputError
from ...stimuli import Labelled
from ...stimuli.photographs import CATEGORY_FOLDERS, SUFFIXES


class PictureName(NamedTuple):
    """A picture's name in lower case. The folder and the suffix are empty where they were left out."""

    folder: str
    stem: str
    suffix: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split a name as a table gives it, such as "Faces/anna.PNG" or "anna"."""
        # macOS stores an accent apart from its letter. A Windows path may have either kind of slash.
        path = PureWindowsPath(unicodedata.normalize("NFC", text).casefold())
        if path.suffix in SUFFIXES:
            return cls(path.parent.name, path.stem, path.suffix)
        return cls(path.parent.name, path.name, "")  # the ".5" of "morph0.5" is no suffix

    @property
    def plain_stem(self) -> str:
        """A number loses its leading zeros, as it does in a spreadsheet."""
        return str(int(self.stem)) if self.stem.isdecimal() else self.stem

    def contradicts(self, other: "PictureName") -> bool:
        """Whether the two differ in a part that both have."""
        return any(mine and theirs and mine != theirs for mine, theirs in zip(self, other, strict=True))

    def counting_order(self) -> tuple[list[str | int], ...]:
        """A key that sorts as people count and as file browsers show, with face2 before face10."""
        parts = (re.split(r"(\d+)", text) for text in (self.folder, self.stem))
        return tuple([int(piece) if piece.isdecimal() else piece for piece in part] for part in parts)


def file_paths(pictures: Labelled) -> list[str]:
    """Each picture's folder and file, such as "faces/1.png", in the ensemble's order."""
    if not pictures.from_session:
        return pictures.files.tolist()
    folders = [CATEGORY_FOLDERS[label - 1] for label in pictures.labels]
    return [f"{folder}/{file}" for folder, file in zip(folders, pictures.files, strict=True)]


def numbers_by_name(texts: Sequence[str], pictures: Labelled) -> list[int]:
    """For each name, the number from 1 of the one picture that has it.

    A name may leave out the folder and the suffix, or have others, as when pictures were sorted or converted later.

    Raises:
        InputError: If a name fits no picture or several, or if the names of two different files fit one picture.
    """
    paths = file_paths(pictures)
    files = dict(enumerate(map(PictureName.parse, paths), 1))
    folders = {file.folder for file in files.values()}
    by_stem: dict[str, dict[int, PictureName]] = {}
    for number, file in files.items():
        by_stem.setdefault(file.plain_stem, {})[number] = file
    numbers = []
    claims: dict[int, list[str]] = {}
    for text in texts:
        name = PictureName.parse(text)
        found = _best_matches(name, by_stem.get(name.plain_stem, {}), folders)
        if len(found) != 1:
            how_many = "several" if found else "none"
            example = paths[found[0] - 1] if found else paths[0]
            raise InputError(
                f"The image {text!r} is {how_many} of the ensemble's pictures, such as {example}. Name each with its "
                "folder, or train on the pictures that were shown."
            )
        [number] = found
        for other in claims.setdefault(number, []):
            if name.contradicts(PictureName.parse(other)):
                raise InputError(
                    f"The images {other!r} and {text!r} would both be the ensemble's {paths[number - 1]}. If they are "
                    "one picture, give it one name. If not, train on both, under names that differ."
                )
        claims[number].append(text)
        numbers.append(number)
    return numbers


def _best_matches(name: PictureName, candidates: dict[int, PictureName], folders: set[str]) -> list[int]:
    """Of the files with this name's stem, by number, those that agree with most of the rest of it."""
    if name.folder in folders:  # a category's folder is binding, while another, such as "stimuli", says nothing
        candidates = {number: file for number, file in candidates.items() if file.folder == name.folder}
    with_suffix = [number for number, file in candidates.items() if file == name._replace(folder=file.folder)]
    return with_suffix or list(candidates)
