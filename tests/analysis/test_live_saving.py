import json

import pytest

from howsure.analysis.live.saving import Destination, stream_input
from howsure.trials import read_journal


@pytest.fixture
def header(journal_v1):
    return read_journal(journal_v1).header.model_copy(update={"participant": "007", "session": "aaaa"})


def store(folder, *inputs):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "result.json").write_text(json.dumps({"inputs": inputs, "simulated": True}))
    return folder


@pytest.mark.parametrize(
    ("earlier", "replaced"),
    [
        (stream_input(100) | {"session": "aaaa"}, True),
        (stream_input(101) | {"session": "aaaa"}, False),
        (stream_input(5) | {"session": "bbbb"}, False),
        ({"path": "digits.jsonl", "session": "aaaa"}, False),
    ],
    ids=["this session", "more of this session", "another session", "a result of fit"],
)
def test_only_a_monitors_result_for_no_more_of_the_same_session_is_replaced(earlier, replaced, header, tmp_path):
    store(tmp_path, earlier)
    assert Destination(tmp_path).choose_folder(header, 100) == (tmp_path if replaced else tmp_path / "007_aaaa")


def test_a_resumed_session_finds_its_subfolder_and_an_id_cannot_leave_the_folder(header, tmp_path):
    store(tmp_path, {"path": "trials.csv"})
    own = store(tmp_path / "007_aaaa", stream_input(50) | {"session": "aaaa"})
    assert Destination(tmp_path).choose_folder(header, 60) == own
    assert Destination(tmp_path).choose_folder(header, 40) == tmp_path / "007_aaaa-2"
    assert Destination(tmp_path).choose_folder(header.model_copy(update={"participant": "../x"})).parent == tmp_path


def test_a_decoding_is_never_replaced_except_by_a_demo(header, tmp_path):
    with_markers = Destination(tmp_path / "markers")
    assert [with_markers.write_decoding(store).name for _ in range(3)] == ["markers", "neural", "neural-2"]
    for replace_simulated, names in ((False, ["neural", "neural-2"]), (True, ["neural", "neural"])):
        destination = Destination(tmp_path / "session", replace_simulated)
        destination.choose_folder(header)
        assert [destination.write_decoding(store).name for _ in range(2)] == names
