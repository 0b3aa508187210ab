from itertools import pairwise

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
