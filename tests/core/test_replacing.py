import errno
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from howsure.core import replacing, writing
from howsure.core.replacing import replace_files, settled

EARLIER = {"fits.csv": b"1", "stale.csv": b"2", "figures/a.png": b"3", "figures/stale.png": b"4", "result.json": b"5"}
NEW = {"fits.csv": b"6", "extra.csv": b"7", "figures/a.png": b"8", "more/extra.png": b"9", "result.json": b"10"}
OWN = {"notes.txt": b"mine", "figures/drawing.png": b"mine too"}
CHANGES = ("mkdir", "rmdir", "unlink", "replace", "link", "symlink", "fsync")


@pytest.fixture(params=["moving"] if sys.platform == "win32" else ["links", "moving"])
def method(request, monkeypatch):
    monkeypatch.setattr(replacing, "USE_LINKS", request.param == "links")
    monkeypatch.setattr(writing, "RENAME_PATIENCE", 0)
    return request.param


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def contents(folder, hidden=True):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if hidden or not name.startswith(".")}


def write(folder, files):
    replace_files(folder, files, lambda: [name for name in EARLIER | NEW if (folder / name).exists()])


def before_each_change(monkeypatch, action):
    """Call `action` before each step that changes the disk, except for its own steps."""
    acting = []

    def watched(function):
        def call(*arguments, **options):
            if not acting:
                acting.append(True)
                try:
                    action()
                finally:
                    acting.clear()
            return function(*arguments, **options)

        return call

    for name in CHANGES:
        monkeypatch.setattr(os, name, watched(getattr(os, name)))


def states_during(work, folder, copies, monkeypatch):
    """Copies of a folder as a kill would leave it before each step of the work."""
    states = []

    def copy():
        locks = shutil.ignore_patterns("*lock") if sys.platform == "win32" else None  # Windows cannot read a held one
        states.append(shutil.copytree(folder, copies / str(len(states)), symlinks=True, ignore=locks))

    with monkeypatch.context() as patch:
        before_each_change(patch, copy)
        work()
    return states


@pytest.mark.parametrize("earlier", [EARLIER, {}], ids=["over a result", "beside own files"])
def test_a_kill_before_any_step_loses_nothing_and_mixes_nothing(method, earlier, tmp_path, monkeypatch):
    folder = fill(tmp_path / "out", earlier | OWN)
    states = states_during(lambda: write(folder, NEW), folder, tmp_path, monkeypatch)
    assert contents(folder) == NEW | OWN
    recovered = []
    for state in states:
        seen = contents(state, hidden=False)
        if method == "links" or "result.json" in seen:
            assert seen in (earlier | OWN, NEW | OWN)
        with settled(state):
            pass
        recovered.append(contents(state))
        assert seen.items() <= recovered[-1].items()
        assert not any(path.is_symlink() for path in state.rglob("*"))
    n_undone = recovered.count(earlier | OWN)
    assert 0 < n_undone < len(states)
    assert recovered[n_undone:] == [NEW | OWN] * (len(states) - n_undone)


def test_a_new_folder_appears_whole_and_its_leftovers_go_with_the_next_write(tmp_path, monkeypatch):
    parent = fill(tmp_path / "parent", OWN)
    states = states_during(lambda: write(parent / "out", NEW), parent, tmp_path, monkeypatch)
    assert any(list(state.glob(".out.*/*.csv")) for state in states)
    for state in states:
        assert not (state / "out").exists() or contents(state / "out") == NEW
        write(state / "out", EARLIER)
        assert contents(state / "out") == EARLIER
        assert not list(state.glob(".*"))


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_step_loses_nothing(method, error, tmp_path, monkeypatch):
    steps = []

    def fail_once():
        steps.append(True)
        if len(steps) == failing_step:
            raise error

    outcomes = []
    for failing_step in range(1, 1000):
        folder = fill(tmp_path / str(failing_step), EARLIER | OWN)
        steps.clear()
        with monkeypatch.context() as patch, suppress(type(error)):
            before_each_change(patch, fail_once)
            write(folder, NEW)
        with settled(folder):
            pass
        outcomes.append([EARLIER | OWN, NEW | OWN].index(contents(folder)))
        if len(steps) < failing_step:
            break
    assert set(outcomes) == {0, 1}


def test_a_file_that_cannot_be_moved_is_named_and_the_earlier_ones_stay(method, tmp_path, monkeypatch):
    def replace_unless_open(source, target, replace=os.replace):
        if tmp_path / "fits.csv" in (Path(source), Path(target)):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(source, target)

    fill(tmp_path, EARLIER)
    monkeypatch.setattr(os, "replace", replace_unless_open)
    with pytest.raises(PermissionError) as caught:
        write(tmp_path, NEW)
    assert caught.value.filename == str(tmp_path / "fits.csv")
    assert contents(tmp_path) == EARLIER


def test_writers_to_one_folder_never_mix(method, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: write(tmp_path / "out", files), [EARLIER, NEW] * 6))
    assert contents(tmp_path / "out") in (EARLIER, NEW)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_working_directory_stays_the_working_directory(method, tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path, EARLIER | OWN))
    write(Path(), NEW)
    assert contents(Path()) == contents(tmp_path) == NEW | OWN


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_to_the_folder_stays_a_link(method, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere" / "real")
    for files in (EARLIER, NEW):
        write(tmp_path / "link", files)
        assert contents(tmp_path / "elsewhere" / "real") == files
    assert (tmp_path / "link").is_symlink()
