import os
import re
import socket
from itertools import pairwise
from pathlib import Path

from howsure.trials import load_protocol, load_rig


def test_a_template_is_the_built_in_file_and_replaces_nothing(howsure, tmp_path):
    for kind in ("digits", "faces", "rig"):
        howsure("template", kind, "--out", tmp_path / f"{kind}.toml")
    assert [load_protocol(tmp_path / f"{task}.toml") for task in ("digits", "faces")] == [
        load_protocol(task) for task in ("digits", "faces")
    ]
    assert load_rig(tmp_path / "rig.toml").monitor == load_rig().monitor
    assert "exists already" in howsure.refusal("template", "rig", "--out", tmp_path / "faces.toml")


def test_each_failure_is_reported_with_its_remedy(howsure, tmp_path):
    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    output = howsure("check", "faces", "--rig", rig, "--data", rig, "--wait", 0.2, HOWSURE_DATA=str(tmp_path), status=1)
    lines = output.splitlines()
    remedies = {line[6:].partition(":")[0]: after for line, after in pairwise(lines) if "FAIL" in line}
    assert "unset HOWSURE_DATA" in remedies["Pictures"]
    assert "Choose another folder" in remedies["Disk"]
    assert "start recording" in remedies["LSL listeners"]
    assert "PASS  LSL for recorders: a recorder on this computer can see all 3 streams" in lines


def test_a_program_that_takes_the_recorders_searches_is_reported(howsure, tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other_program:
        if hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # Windows shares a port unless told not to
            other_program.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        other_program.bind(("127.0.0.1", 0))
        port = other_program.getsockname()[1]
        usual = Path(os.environ["LSLAPICFG"]).read_text()
        config = tmp_path / "lsl_api.cfg"
        config.write_text(re.sub(r"MulticastPort = \d+", f"MulticastPort = {port}", usual))
        check = howsure.start("check", "--data", tmp_path, "--wait", 0, LSLAPICFG=str(config))
        ours = next(line for line in check.stdout if "LSL" in line)
        theirs = next(check.stdout)
    assert ours.startswith("PASS  LSL: a session's 3 streams were found")
    assert theirs.startswith("FAIL  LSL for recorders: a recorder with no config would not see howsure-backlog")
