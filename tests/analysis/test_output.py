import codecs
import errno
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset, write_result
from howsure.analysis.report.folder import stored_provenance
from howsure.analysis.report.output import prepare_folder, result_files
from howsure.core import replacing
from howsure.trials import InputError

MARKUP, FORMULA = "<script>document.title='ran'</script>", "=1+1"


@pytest.fixture(scope="module")
def dataset(simulated_journal):
    dataset = read_dataset([simulated_journal])
    names = [MARKUP, FORMULA] * 480
    return replace(dataset, trials=dataset.trials.assign(participant=names).replace({"easy": r"$\oops$"}))


@pytest.fixture(scope="module")
def folder(dataset, tmp_path_factory):
    return write_result(analyse(dataset), tmp_path_factory.mktemp("result")).parent


def test_a_browser_shows_every_figure_from_the_one_file_and_ids_as_text(folder, chromium, tmp_path):
    probe = (
        "<script>onload = () => document.body.append('px:' + [...document.images].map(i => i.naturalWidth))</script>"
    )
    (page := tmp_path / "alone.html").write_text((folder / "report.html").read_text("utf-8") + probe, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync dump-dom{' no-sandbox' if hasattr(os, 'geteuid') and os.geteuid() == 0 else ''}"
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/profile", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=90).stdout
    assert re.search(r"px:(\d{3},){5}\d{3}<", dom)
    assert "<title>Simulated data: howsure report</title>" in dom
    assert ">&lt;script&gt;" in dom


def test_the_same_fit_gives_the_same_files(dataset, folder, tmp_path):
    write_result(analyse(dataset), tmp_path)
    for name in json.loads(text := (folder / "result.json").read_text())["files"]:
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes(), name
    assert " at 0x" not in text  # an object's address would differ in the next process


def test_an_id_cannot_become_a_spreadsheet_formula(folder):
    for name in ("participants", "fits", "patterns"):
        assert set(pd.read_csv(folder / f"{name}.csv")["participant"]) == {MARKUP, "'" + FORMULA}


def test_every_file_says_that_the_data_are_simulated(folder):
    assert [pd.read_csv(path)["simulated"].all() for path in folder.glob("*.csv")] == [True] * 14
    assert ["SIMULATED DATA" in path.read_text("utf-8") for path in folder.glob("figures/*.svg")] == [True] * 6
    assert json.loads((folder / "result.json").read_text())["simulated"] is True


def test_a_new_result_leaves_nothing_stale_and_keeps_other_files(dataset, tmp_path):
    write_result(analyse(dataset), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    write_result(analyse(dataset, Settings(("none",))), tmp_path)
    assert not [*tmp_path.glob("comparison.csv"), *tmp_path.glob("figures/aic*")]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_users_own_file_is_never_replaced(dataset, tmp_path):
    (tmp_path / "participants.csv").write_text("mine")
    with pytest.raises(InputError, match=r"participants\.csv is not howsure's"):
        write_result(analyse(dataset), tmp_path)
    assert (tmp_path / "participants.csv").read_text() == "mine"


@pytest.mark.parametrize(("version", "theirs"), [(1, "conditions.csv"), (2, "measures.csv"), (2, "figures/roc.png")])
def test_an_older_result_is_replaced_but_not_a_file_that_it_never_wrote(version, theirs, dataset, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "result.json").write_text(json.dumps({"format": "howsure-result", "version": version}))
    for name in ("fits.csv", "figures/aic.png", theirs):
        (tmp_path / name).write_text("earlier")
    result = analyse(dataset, Settings(("none",)))
    with pytest.raises(InputError, match="is not howsure's"):
        write_result(result, tmp_path)
    (tmp_path / theirs).unlink()
    write_result(result, tmp_path)
    assert not (tmp_path / "figures" / "aic.png").exists()


@pytest.fixture(scope="module")
def small_result(dataset):
    people = dataset.trials.assign(participant=["Zoë", "李"] * 480, difficulty="one")
    return analyse(replace(dataset, trials=people), Settings(("none",)))


def test_tables_have_a_byte_order_mark_only_where_excel_needs_it(small_result, monkeypatch):
    monkeypatch.setattr(os, "linesep", "\r\n")  # which pandas would follow
    files = result_files(small_result)
    assert files["participants.csv"].startswith(codecs.BOM_UTF8)
    assert set(pd.read_csv(io.BytesIO(files["participants.csv"]))["participant"]) == {"Zoë", "李"}
    assert files["contrasts.csv"].isascii()
    assert not [name for name, content in files.items() if name.endswith(".csv") and b"\r" in content]


def test_a_file_that_is_open_in_excel_costs_neither_result(small_result, folder, tmp_path, monkeypatch):
    def replace_unless_open(source, target, replace=os.replace):
        if source == out / "fits.csv":
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(source, target)

    out = shutil.copytree(folder, tmp_path / "out")
    if sys.platform != "win32":  # there an open file is enough
        monkeypatch.setattr(replacing, "USE_LINKS", False)
        monkeypatch.setattr(os, "replace", replace_unless_open)
    with (out / "fits.csv").open("rb"):
        with pytest.raises(InputError, match=r"Cannot replace .*fits\.csv: .* close it"):
            prepare_folder(out)
        with pytest.raises(InputError, match=r"fits\.csv: .* was replaced\..* The new result is in .*newer-result\.$"):
            write_result(small_result, out)
    for name in stored_provenance(folder)["files"]:
        assert (out / name).read_bytes() == (folder / name).read_bytes()
    assert set(pd.read_csv(out / "newer-result" / "participants.csv")["participant"]) == {"Zoë", "李"}
