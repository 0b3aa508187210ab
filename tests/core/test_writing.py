import errno
import os
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from howsure.core.interrupts import uninterrupted
from howsure.core.writing import check_writable, write_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and permissions")


def test_text_is_utf8_with_the_line_ends_that_it_was_given(tmp_path):
    write_file(tmp_path / "new" / "a.txt", "Zoë\n")
    assert (tmp_path / "new" / "a.txt").read_bytes() == b"Zo\xc3\xab\n"
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["a.txt"]


def test_a_full_disk_leaves_the_earlier_file_and_names_it(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "trials.csv"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left") as caught:
        write_file(path, "new")
    assert caught.value.filename == str(path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_writers_to_one_file_take_turns(tmp_path):
    contents = [bytes([n]) * 100_000 for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda content: write_file(tmp_path / "a", content), contents))
    assert (tmp_path / "a").read_bytes() in contents
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@posix_only
def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    real = tmp_path / "real.csv"
    real.write_text("earlier")
    real.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(real)
    write_file(tmp_path / "link.csv", "new")
    assert (tmp_path / "link.csv").is_symlink()
    assert real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit((tmp_path / "pipe").read_bytes)
        write_file(tmp_path / "pipe", "trials")
    assert received.result() == b"trials"


def test_the_probe_leaves_nothing_and_refuses_what_cannot_be_a_folder(tmp_path):
    check_writable(tmp_path)
    check_writable(tmp_path / "new")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file" / "new"):
        with pytest.raises((NotADirectoryError, FileExistsError, FileNotFoundError)):
            check_writable(folder)


def test_ctrl_c_waits_for_the_end_of_an_uninterrupted_block():
    steps = []

    def two_steps():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            steps.append("inside")
        steps.append("after")

    usual_handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl+C
    try:
        with pytest.raises(KeyboardInterrupt):
            two_steps()
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    assert steps == ["inside"]
