"""Input past each stated limit, given to a process that may take 2 GB."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from howsure.core import limits
from howsure.trials import Session, read_journal

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
from howsure.cli import main
for path in sys.argv[2:]:
    sys.argv = ["howsure", "fit", path, "--out", sys.argv[-1] + "-out"]
    try:
        main()
    except SystemExit as exit:
        print(exit.code)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_limit_is_a_refusal_that_names_it(two_choice_trials, journal_v1, tmp_path):
    for name, size in (("big.csv", limits.MAX_TABLE_MB), ("big.jsonl", limits.MAX_JOURNAL_MB)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size * 10**6 + 1)
    (tmp_path / "long.csv").write_bytes(b"stim,resp,conf\n" + b"1,1,1\n" * (limits.MAX_ROWS + 1))
    options = pd.Series(range(3300)) % (limits.MAX_CHOICES + 1)
    pd.DataFrame({"stim": options, "resp": options, "conf": options % 2}).to_csv(tmp_path / "choices.csv", index=False)
    two_choice_trials().assign(n_ratings=10**9).to_csv(tmp_path / "ratings.csv")
    header = json.loads(journal_v1.read_text().partition("\n")[0])
    (tmp_path / "message.jsonl").write_text(json.dumps(header | {"participant": "x" * 1000 * limits.MAX_MESSAGE_KB}))
    causes = {"big.csv": "2,000 MB", "big.jsonl": "200 MB", "long.csv": "20,000,000", "choices.csv": "2 to 32"}
    causes |= {"ratings.csv": "21", "message.jsonl": "1,000 kB"}
    run = subprocess.run(
        [sys.executable, "-P", "-c", CAPPED, "", *causes], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.split() == ["2"] * len(causes), run.stdout + run.stderr
    for message, cause in zip(run.stderr.split("howsure: ")[1:], causes.values(), strict=True):
        assert cause in message


def test_a_record_over_the_limit_is_counted_and_skipped(journal_v1):
    whole = read_journal(journal_v1)
    session, line = Session(whole.header), whole.trials[0].model_dump_json()
    session.add(line + " " * 1000 * limits.MAX_MESSAGE_KB)
    assert (session.trials, session.unreadable) == ([], 1)
