import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from howsure.trials import End, InputError, Journal, Start, lsl, read_journal
from howsure.trials.receiver import Receiver
from howsure.trials.sender import Sender


def test_the_default_reach_is_this_machine_and_liblsl_accepts_it():
    config, reach = lsl.discovery_config(None)
    assert reach == "LSL discovery stays on this machine."
    assert "ResolveScope = machine" in config
    # Had liblsl rejected the text, it would have used the tests' own file, which sets another session ID.
    script = (
        "import sys, pylsl; pylsl.set_config_content(sys.stdin.read()); "
        "outlet = pylsl.StreamOutlet(pylsl.StreamInfo('probe', source_id='probe')); "
        "print(outlet.get_info().session_id())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], input=config, text=True).split() == ["default"]


def test_a_file_that_does_not_ask_for_the_network_stays_confined(tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text("# ours\n  [lab]\n    SessionID = room-2\n[ports]\nIPv6 = maybe")
    config, reach = lsl.discovery_config(str(path))
    assert config.replace("SessionID = room-2\n", "") == lsl.discovery_config(None)[0] != config
    assert "stays on this machine" in reach


@pytest.mark.parametrize("text", ["[multicast]\nResolveScope = link", "[lab]\nKnownPeers = {eeg-pc}"])
def test_a_file_that_asks_for_the_network_is_followed_and_announced(text, tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text(text)
    config, reach = lsl.discovery_config(str(path))
    assert config.strip() == text
    assert "reaches the network" in reach


@pytest.mark.parametrize(
    "text", ["ResolveScope = machine", "[multicast]\nResolveScope = machin", "[ports]\nBasePort = x", "[lab]\na=1\na=2"]
)
def test_a_malformed_file_is_refused(text, tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text(text)
    with pytest.raises(InputError, match=r"lsl_api\.cfg"):
        lsl.discovery_config(str(path))


def follow():
    receiver = Receiver(wait=20)
    *_, session = receiver.updates()
    return receiver.complete, session


def test_a_late_receiver_catches_up_and_outlasts_an_earlier_end(journal_v1, tmp_path):
    (path := tmp_path / "digits.jsonl").write_bytes(journal_v1.read_bytes() + b'{"record":37,"pha')
    with ThreadPoolExecutor() as pool, Journal(path) as journal, Sender(journal.earlier.header, journal) as sender:
        following = pool.submit(follow)
        with pytest.raises(TimeoutError):
            following.result(4)
        number = journal.next_record
        for record in (
            Start(record=number, time="", screen=None, software={}),
            End(record=number + 1, time="", complete=True),
        ):
            journal.append(record)
            sender.send(record)
    complete, session = following.result()
    assert complete
    assert session.records == read_journal(path).records


def test_two_sessions_are_listed_and_one_can_be_chosen(journal_v1, tmp_path):
    first = read_journal(journal_v1).header
    second = first.model_copy(update={"participant": "008", "session": "other"})
    with Journal(tmp_path / "digits.jsonl") as journal, Sender(first, journal), Sender(second, journal):
        with pytest.raises(InputError, match=r"running: 007 \(session \w+\), 008 \(session other\). Choose one"):
            Receiver(wait=5)
        assert (receiver := Receiver(wait=5, wanted="008")).header == second
    assert not list(receiver.updates())[-1].ended
    assert not receiver.complete
