import errno
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.stimuli import ImageSet, fingerprint, noisy_digit
from howsure.trials import End, InputError, Journal, images_path, journal_path, read_journal
from howsure.trials.records import JOURNAL_VERSION


def end(number):
    return End(record=number, time="2027-01-01T12:00:00+00:00", complete=False)


@pytest.fixture
def path(journal_v1, tmp_path):
    (path := tmp_path / "digits.jsonl").write_bytes(journal_v1.read_bytes())
    return path


def test_a_first_release_journal_opens_whole_and_rebuilds_its_stimuli(journal_v1):
    session = read_journal(journal_v1)
    assert (len(session.trials), session.unreadable, session.n_missing, session.ended) == (34, 0, 0, True)
    assert (session.header.settings.design.block_length, session.levels) == (8, {"easy": 2, "difficult": 3})
    for trial in session.trials:
        assert fingerprint(noisy_digit(trial.image, trial.noise_level, trial.noise_seed)) == trial.fingerprint


def test_a_second_release_journal_opens_whole_and_rebuilds_its_stimuli(journal_v2):
    session, images = read_journal(journal_v2), ImageSet.load(images_path(journal_v2))
    assert (len(session.trials), session.unreadable, session.n_missing, session.complete) == (22, 0, 0, True)
    assert images.sha256 == session.header.image_set_sha256
    for t in session.trials:
        assert fingerprint(images.noisy(t.image, t.contrast, t.noise_level, t.noise_seed)) == t.fingerprint


@pytest.mark.parametrize("start", [b'{"rec', b'{"record":0,"kind":"header","format', b"\0" * 300])
def test_a_torn_header_leaves_the_id_usable(start, path):
    path.write_bytes(start)
    with Journal(path) as journal:
        assert (journal.earlier, journal.existed, path.read_bytes()) == (None, True, b"")


def test_another_kind_of_file_is_left_alone(path):
    path.write_bytes(b"my notes")
    with pytest.raises(InputError, match="does not start with a howsure header"), Journal(path):
        pass
    assert path.read_bytes() == b"my notes"


def test_no_trial_begins_on_a_disk_that_is_all_but_full(path, monkeypatch):
    usage = shutil.disk_usage(path)
    with Journal(path) as journal:
        journal.check_space()
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=5000))
        with pytest.raises(InputError, match=r"The disk is full.*--resume"):
            journal.check_space()


def test_ids_that_differ_only_in_case_are_refused(tmp_path):
    (tmp_path / "p1").mkdir()
    assert journal_path(tmp_path, "p1", "faces", visit=2) == tmp_path / "p1" / "faces-2.jsonl"
    with pytest.raises(InputError, match="only in case"):
        journal_path(tmp_path, "P1", "faces")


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
    path.write_text(path.read_text().replace('"version":1', f'"version":{JOURNAL_VERSION + 1}', 1))
    with pytest.raises(InputError, match=r"newer howsure\. Upgrade"):
        read_journal(path)


@pytest.mark.parametrize("participant", ["", "..", "../x", "a/b", "a\\b", "C:", "NUL", "com1.x", "a.", "=1", "a\n"])
def test_an_id_must_be_a_plain_folder_name(participant, tmp_path):
    with pytest.raises(InputError, match="cannot be a folder's name"):
        journal_path(tmp_path, participant, "digits")
