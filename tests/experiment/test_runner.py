"""Sessions run in this process, so that they can be cut short at many places."""

import random
import re
import shutil
from collections import Counter
from itertools import islice

import pytest
from PIL import Image

from howsure.cli.sessions import with_observer
from howsure.experiment import Booking, NoWindow, Runner, Script, new_plan, open_plan
from howsure.stimuli.drawings import drawings
from howsure.trials import InputError, Journal, journal_path, load_protocol, read_journal, sender


@pytest.fixture(autouse=True)
def no_listeners(monkeypatch):
    monkeypatch.setattr(sender, "DISCOVERY_TIME", 0)
    monkeypatch.setattr(sender, "DELIVERY_TIME", 0)


def run(protocol, data, participant="p1", resume=False, n_records=None, **booking):
    booking = Booking(participant, simulated=True, **booking)
    with Journal(journal_path(data, participant, protocol.task, booking.visit)) as journal:
        plan, observer = with_observer(open_plan(journal, protocol, booking, resume, by_name=False), None)
        with Runner(journal, plan) as runner:
            list(islice(runner.run(NoWindow(), Script(observer, 0)), n_records))
    return read_journal(journal.path)


def seen(session):
    fields = {"phase", "trial", "level", "fingerprint", "fixation", "response_key", "estimate"}
    return [{name: getattr(trial, name) for name in fields} for trial in session.trials]


def test_a_journal_cut_at_any_byte_resumes_to_the_unbroken_session(short_faces, tmp_path):
    protocol, rng = load_protocol(short_faces), random.Random(0)
    whole = run(protocol, tmp_path, seed=1, group=2)
    content = (path := tmp_path / "p1" / "faces.jsonl").read_bytes()
    verdict = content.rindex(b"\n", 0, content.index(b'"kind":"levels"'))
    for end in [verdict, verdict + 9, *rng.sample(range(content.index(b"\n"), len(content) - 1000), 8)]:
        path.write_bytes(content[:end])
        n_before = len(read_journal(path).trials)
        resumed = run(protocol, tmp_path, resume=True)
        assert (seen(resumed), resumed.levels, resumed.n_missing) == (seen(whole), whole.levels, 0)
        assert [k for k, trial in enumerate(resumed.trials) if trial.after_gap] == [n_before]


def test_a_second_release_session_resumes_to_the_stimuli_that_it_showed(journal_v2, tmp_path):
    stored = read_journal(journal_v2)
    (folder := tmp_path / "p_01").mkdir()
    (folder / "faces-2.images.npz").write_bytes(journal_v2.with_suffix(".images.npz").read_bytes())
    (folder / "faces-2.jsonl").write_bytes(journal_v2.read_bytes().splitlines(keepends=True)[0])
    assert seen(run(stored.header.settings, tmp_path, "p_01", resume=True, visit=2)) == seen(stored)


def test_keys_and_block_order_are_crossed_and_a_dropout_is_replaced(short_faces, tmp_path):
    short_faces.write_text(
        short_faces.read_text().replace("[design]", '[design]\ninstructions = ["speed", "accuracy"]')
    )
    protocol = load_protocol(short_faces)
    dropout = run(protocol, tmp_path, "dropout", n_records=2)
    sessions = [run(protocol, tmp_path, f"p{n}") for n in range(4)]
    cells = Counter()
    for session in sessions:
        sure_face = {t.response_key for t in session.trials if (t.response, t.confidence) == (1, 2)}
        cells[*sure_face, session.trials[-64].instruction] += 1
    assert cells == dict.fromkeys([(key, first) for key in "14" for first in ("speed", "accuracy")], 1)
    assert sessions[-1].header.group == dropout.header.group


def test_a_later_visit_keeps_the_keys_and_can_reuse_the_levels(short_faces, tmp_path):
    protocol = load_protocol(short_faces)
    first = run(protocol, tmp_path, seed=1, group=2)
    run(protocol, tmp_path, visit=2, levels_from=tmp_path / "p1", n_records=6)
    second = run(protocol, tmp_path, visit=2, resume=True)
    for option, message in (({"group": 1}, "another counterbalancing group"), ({"levels_from": tmp_path}, "without")):
        with pytest.raises(InputError, match=message):
            run(protocol, tmp_path, resume=True, **option)
    assert second.header.group.keys_reversed
    assert [trial.phase for trial in second.trials] == ["practice"] * 4 + ["main"] * 64
    assert {trial.contrast for trial in second.trials[4:]} == set(first.levels.values())

    short_faces.write_text(short_faces.read_text() + "[timing]\nstimulus = 0.1")
    with pytest.raises(InputError, match=r"differs in timing\.stimulus"):
        run(load_protocol(short_faces), tmp_path, visit=3, levels_from=tmp_path / "p1")
    with pytest.raises(InputError, match=r"timing\.stimulus changed.*put faces in place"):
        run(load_protocol(short_faces), tmp_path, resume=True)
    with Journal(tmp_path / "p2" / "faces.jsonl") as journal, pytest.raises(InputError, match="suit no person"):
        new_plan(journal, protocol, Booking("p2", levels_from=tmp_path / "p1"))


def test_own_pictures_stay_out_of_the_streams_and_are_not_needed_to_resume(short_faces, tmp_path):
    for name, group in zip(("faces", "houses"), drawings(64), strict=True):
        (folder := tmp_path / "jane-doe" / name).mkdir(parents=True)
        for n, picture in enumerate(group[:2]):
            Image.fromarray(picture).convert("L").save(folder / f"john-{n}.png")
    short_faces.write_text(short_faces.read_text().replace("drawn", "jane-doe"))
    run(protocol := load_protocol(short_faces), tmp_path / "data", n_records=3, seed=1)
    shutil.rmtree(tmp_path / "jane-doe")
    assert run(protocol, tmp_path / "data", resume=True).complete
    assert not re.search("jane|john", (tmp_path / "data" / "p1" / "faces.jsonl").read_text())
