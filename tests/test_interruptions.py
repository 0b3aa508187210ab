"""A small run of benchmarks/interruptions.py, with real signals. tests/core tries every step of a write."""

import random
import signal
import sys
from pathlib import Path

import pytest

from howsure.analysis.neural import report as decoding
from howsure.analysis.planning import result as planning
from howsure.analysis.report import output

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_kill_ctrl_c_or_a_full_disk_leaves_one_whole_result(journal_v1, journal_v2, tmp_path):
    from interruptions import Bench, export_cases, result_case

    cases = [
        result_case("fit", output.LAYOUT, FIXTURES / "result_v3", FIXTURES / "result_v4"),
        result_case("decode", decoding.LAYOUT, FIXTURES / "decoding_v1", FIXTURES / "decoding_v2"),
        result_case("plan", planning.LAYOUT, None, FIXTURES / "plan_v1"),
        *export_cases([journal_v1, journal_v2], tmp_path),
    ]
    rng = random.Random(0)
    for case in cases:
        bench = Bench(case, tmp_path)
        for number in (signal.SIGKILL, signal.SIGINT):
            assert set(bench.signals(number, 2, rng)) <= {"earlier", "new"}, case.name
        assert bench.full_disks(1, rng, really_full=False) == {"earlier": 1}, case.name
