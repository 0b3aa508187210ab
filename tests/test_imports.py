import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("howsure.cli", {"numpy", "pydantic", "rich"}),
        ("howsure.cli.sessions", {"torch", "pandas", "psychopy", "howsure.analysis"}),
        ("howsure.analysis", {"torch", "psychopy", "pylsl", "howsure.experiment"}),
    ],
)
def test_each_process_loads_only_what_it_needs(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-P", "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert module in loaded.split()
    assert not unwanted.intersection(loaded.split())
