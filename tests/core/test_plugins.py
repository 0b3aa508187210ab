import pytest

from howsure.core.errors import InputError
from howsure.core.plugins import VARIABLE, Registry, load_plugins


def test_a_part_is_found_in_any_case_and_a_wrong_name_lists_the_others():
    registry = Registry("colour")
    registry.add("Red", 1)
    registry.add("Red", 2)  # as when a notebook's cell runs again
    assert (registry.find(" red"), list(registry)) == (2, ["Red"])
    with pytest.raises(InputError, match=r"no colour 'blue'\. Choose from: Red"):
        registry.find("blue")


@pytest.mark.parametrize("name", ["", "dark red", "a,b", "a:b", "RED"])
def test_a_name_that_an_option_could_not_give_is_refused(name):
    registry = Registry("colour")
    registry.add("Red", 1)
    with pytest.raises(InputError, match=r"cannot name|already"):
        registry.add(name, 2)


def test_a_file_is_run_once_and_a_missing_one_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(VARIABLE, "")
    monkeypatch.setattr("howsure.core.plugins._loaded", set())
    (tmp_path / "numpy.py").write_text("import numpy\nprint(numpy.pi > 3)\n")
    load_plugins([tmp_path / "numpy.py"])
    load_plugins()
    assert capsys.readouterr().out == "True\n"
    with pytest.raises(InputError, match=r"absent\.py is no Python file"):
        load_plugins([tmp_path / "absent.py"])
