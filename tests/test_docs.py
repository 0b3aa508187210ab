"""The manual's examples, run as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from howsure.model.parallel import workers

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md")}
PAGES["manual_0.4.0.md"] = (ROOT / "tests/fixtures/manual_0.4.0.md").read_text("utf-8")  # its programs keep working
# individual.md's example needs the public data, and has a test of its own.
WITH_PYTHON = sorted(name for name, text in PAGES.items() if "```python" in text and name != "individual.md")


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.mark.parametrize("page", WITH_PYTHON)
def test_python_examples_run_and_show_something(page, journal_v1, journal_v2, tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "demo" / "data" / "demo-1").mkdir(parents=True)
    shutil.copy(journal_v1, folder / "digits.jsonl")
    if page == "formats.md":
        shutil.copytree(journal_v2.parent, folder, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    with workers(1):
        for example in blocks(page, "python"):
            exec(example, {})
    assert capsys.readouterr().out or all("assert" in example for example in blocks(page, "python"))


def test_the_tutorial_goes_from_a_plan_to_a_methods_paragraph(howsure, wait_until, records_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in zip(("study.toml", "exclusions.toml"), blocks("tutorial.md", "toml"), strict=True):
        Path(name).write_text(text)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        if "another terminal" in line:
            monitor = howsure.start(*arguments)
            monitor.stdout.readline()
        elif "kill this" in line:
            doomed = howsure.start(*arguments)
            wait_until(lambda: records_in(Path("data/003/faces.jsonl")) > 30)
            doomed.kill()
            doomed.wait()
        elif arguments[0] != "check":  # it needs a person, whom tests/cli/test_check.py stands in for
            howsure(*arguments)
    assert "001: 240 of 240 main trials" in howsure.finish(monitor)
    assert json.loads(Path("plan/result.json").read_text())["recommendation"].startswith("To find a difference of 0.3")
    people, methods = (
        pd.read_csv("results/participants.csv"),
        json.loads(Path("results/result.json").read_text())["methods"],
    )
    assert people["m_ratio"].count() == 3
    dropped = 720 - people["n_trials"].sum()
    for fact in (
        "3 simulated participants",
        "RTs over 1.5 s",
        f"and {dropped} trials",
        "300 ms",
        "on 3 points",
        "SDT, GN, RCE",
    ):
        assert fact in methods
    assert len(list(Path("bids").glob("sub-003/beh/*_events.tsv"))) == 2


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            target = path.parent / file if file else path
            assert target.exists(), (path, file)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                path,
                anchor,
            )
