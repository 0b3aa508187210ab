import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from howsure.trials import End, InputError, Journal, Start, lsl, read_journal
from howsure.trials.discovery import Ports, Relay
from howsure.trials.reach import discovery_config, lab_config_file
from howsure.trials.receiver import Receiver, find_sessions
from howsure.trials.rig import Network
from howsure.trials.sender import Sender, open_outlets
from howsure.trials.streams import CHECK_PREFIX


def test_the_default_reach_is_this_machine_and_liblsl_accepts_it():
    config, reach = discovery_config(None, Network())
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
    config, reach = discovery_config(str(path), Network())
    assert config.replace("SessionID = room-2\n", "") == discovery_config(None, Network())[0] != config
    assert "stays on this machine" in reach


@pytest.mark.parametrize("text", ["[multicast]\nResolveScope = link", "[lab]\nKnownPeers = {eeg-pc}"])
def test_a_file_that_asks_for_the_network_is_followed_and_announced(text, tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text(text)
    config, reach = discovery_config(str(path), Network())
    assert config.strip() == text
    assert "reaches the network" in reach


@pytest.mark.parametrize(
    "text",
    [
        "ResolveScope = machine",
        "[multicast]\nResolveScope = machin",
        "[ports]\nBasePort = x",
        "[ports]\nBasePort = 65530",
        "[lab]\na=1\na=2",
    ],
)
def test_a_malformed_file_is_refused(text, tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text(text)
    with pytest.raises(InputError, match=r"lsl_api\.cfg"):
        discovery_config(str(path), Network())


def test_the_relay_passes_on_queries_alone_and_to_outlets_outside_the_usual_ports_too():
    def bound():
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(10)
        return udp

    with bound() as usual, bound() as unusual, bound() as searcher:
        with bound() as free:
            shared = free.getsockname()
        port = usual.getsockname()[1]
        relay = Relay(Ports(shared[1], range(port, port + 1)))
        relay.include(unusual.getsockname()[1])
        relay.start()
        for packet in (b"LSL:timedata", b"LSL:shortinfo query"):
            searcher.sendto(packet, shared)
        assert [usual.recv(100), unusual.recv(100)] == [b"LSL:shortinfo query"] * 2


def test_the_streams_of_a_rig_check_are_no_session():
    outlets = open_outlets(f"{CHECK_PREFIX}1", {}, {})
    source_ids = {outlet.get_info().source_id() for outlet in outlets}
    assert lsl.visible_to_recorders(source_ids | {"absent"}, 1) == source_ids
    assert find_sessions() == ([], [])


def follow():
    [offer], _ = find_sessions()
    *_, session = (receiver := Receiver(offer)).updates(0.1)
    return receiver.complete, session


def test_a_late_receiver_catches_up_and_outlasts_an_earlier_end_and_damaged_lines(journal_v1, tmp_path):
    (path := tmp_path / "digits.jsonl").write_bytes(
        journal_v1.read_bytes().replace(b'"record":9,', b"\0") + b'{"record":37,"pha'
    )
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
    assert (complete, session.unreadable) == (True, 1)
    assert session.records == read_journal(path).records


def test_two_sessions_are_offered_apart_and_a_vanished_one_is_not_complete(journal_v1, tmp_path):
    first = read_journal(journal_v1).header
    second = first.model_copy(update={"participant": "008", "session": "other"})
    with Journal(tmp_path / "digits.jsonl") as journal, Sender(first, journal), Sender(second, journal):
        offers, _ = find_sessions()
        assert [offer.header for offer in offers] == [first, second]
        receiver = Receiver(offers[1])
    assert not list(receiver.updates(0.1))[-1].ended
    assert not receiver.complete


def test_a_rig_can_widen_the_reach_and_keeps_the_labs_other_settings(tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text("[lab]\nSessionID = room-2")
    config, reach = discovery_config(str(path), Network(scope="link", peers=("eeg-pc",)))
    assert {"ResolveScope = link", "KnownPeers = {127.0.0.1, eeg-pc}", "SessionID = room-2"} < set(config.splitlines())
    assert reach == "LSL discovery reaches the network, as the rig file asks."


def test_a_scope_in_the_labs_file_overrules_the_rig(tmp_path):
    (path := tmp_path / "lsl_api.cfg").write_text("[multicast]\nResolveScope = machine")
    config, reach = discovery_config(str(path), Network(scope="site", peers=("eeg-pc",)))
    assert config == discovery_config(None, Network())[0]
    assert "overrules the rig file" in reach


def test_the_labs_file_is_found_where_liblsl_looks(tmp_path, monkeypatch):
    (path := tmp_path / "lsl_api" / "lsl_api.cfg").parent.mkdir()
    path.touch()
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    assert lab_config_file() == os.environ["LSLAPICFG"]
    monkeypatch.delenv("LSLAPICFG")
    assert lab_config_file() == str(path)
