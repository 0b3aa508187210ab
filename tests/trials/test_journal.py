import errno
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.stimuli import fingerprint, noisy_digit
from howsure.trials import End, InputError, Journal, Protocol, journal_path, read_journal


def end(number):
    return End(record=number, time="2027-01-01T12:00:00+00:00", complete=False)


@pytest.fixture
def path(journal_v1, tmp_path):
    (path := tmp_path / "digits.jsonl").write_bytes(journal_v1.read_bytes())
    return path


def test_a_first_release_journal_opens_whole_and_rebuilds_its_stimuli(journal_v1):
    session = read_journal(journal_v1)
    assert (len(session.trials), session.unreadable, session.n_missing, session.ended) == (34, 0, 0, True)
    assert Protocol.model_validate(session.header.protocol).design.block_length == 8
    for trial in session.trials:
        assert fingerprint(noisy_digit(trial.image, trial.noise_level, trial.noise_seed)) == trial.fingerprint


@given(share=st.floats(0, 1))
def test_a_write_torn_anywhere_loses_no_whole_line_and_can_be_continued(journal_v1, tmp_path_factory, share):
    whole = journal_v1.read_bytes()
    start = whole.index(b"\n") + 1
    torn = whole[: start + int(share * (len(whole) - start))]
    (path := tmp_path_factory.mktemp("torn") / "digits.jsonl").write_bytes(torn)
    with Journal(path) as journal:
        assert journal.next_record >= torn.count(b"\n")
        journal.append(last := end(journal.next_record))
    session = read_journal(path)
    assert path.read_bytes().startswith(torn)
    assert (session.records[session.last], session.n_missing) == (last, 0)


def test_a_damaged_line_is_counted_and_the_rest_is_read(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:9], b"\xff\x00 garbage\n", *lines[10:]]))
    session = read_journal(path)
    assert (len(session.trials), session.unreadable, session.n_missing) == (33, 1, 1)


def test_a_record_is_synced_after_it_is_written(path, monkeypatch):
    sizes = []
    with Journal(path) as journal:
        monkeypatch.setattr(os, "fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
        journal.append(end(journal.next_record))
    assert sizes == [path.stat().st_size]


def test_a_full_disk_names_the_remedy(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Journal(path) as journal:
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match=r"No space left on device. Earlier trials are safe.*--resume"):
            journal.append(end(journal.next_record))


def test_a_second_writer_is_refused(path):
    with Journal(path), pytest.raises(InputError, match="Another howsure is writing"), Journal(path):
        pass


def test_a_newer_version_is_refused(path):
    path.write_text(path.read_text().replace('"version":1', '"version":2', 1))
    with pytest.raises(InputError, match=r"newer howsure\. Upgrade"):
        read_journal(path)


@pytest.mark.parametrize("participant", ["", "..", "../x", "a/b", "a\\b", "C:", "NUL", "com1.x", "a.", "=1", "a\n"])
def test_an_id_must_be_a_plain_folder_name(participant, tmp_path):
    with pytest.raises(InputError, match="cannot be a folder's name"):
        journal_path(tmp_path, participant, "digits")
