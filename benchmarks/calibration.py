"""How often each verdict makes a wrong claim, and how often it finds the truth, in simulated studies.

Usage: python benchmarks/calibration.py [PART...] [--studies N] [--first-seed N] [--jobs N]

It prints the table of docs/calibration.md, and exits with 1 if a rate misses its target by more than sampling error.
"""

import argparse
import importlib
import sys
from collections.abc import Mapping

import pandas as pd
from scipy.stats import binom
from studies.scenario import Scenario, Target

from howsure.model.parallel import parallel_map, workers

PARTS = ("models", "strategies", "evidence_rule", "groups", "decoding")  # modules of `studies`, with their SCENARIOS
SAMPLING_P = 0.01  # a rate misses its target if a product that just meets it would do so badly this seldom


def misses(n_made: int, n_studies: int, target: Target) -> bool:
    """Whether a claim's count is outside its target by more than sampling error."""
    too_often = binom.sf(n_made - 1, n_studies, target.highest) < SAMPLING_P
    too_seldom = binom.cdf(n_made, n_studies, target.lowest) < SAMPLING_P
    return bool(too_often or too_seldom)


def table_row(part: str, scenario: Scenario, counts: Mapping[str, int], n_studies: int) -> str:
    """One scenario's line, from the number of studies that made each claim. A count that misses is in bold."""
    wrong = []
    right = []
    for claim, target in scenario.targets.items():
        text = f"{claim}: {counts[claim]}"
        if misses(counts[claim], n_studies, target):
            text = f"**{text}**"
        (wrong if target.highest < 1 else right).append(text)
    return f"| {part} | {scenario.observers} | {n_studies} | {'; '.join(wrong)} | {'; '.join(right)} |"


def count_claims(scenario: Scenario, seeds: range) -> dict[str, int]:
    """Run a study for each seed, and count those that made each claim."""
    made = pd.DataFrame(parallel_map(scenario.study, seeds, scenario.observers, long=True))
    return {claim: int(made[claim].sum()) for claim in scenario.targets}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"Any of: {', '.join(PARTS)}.")
    parser.add_argument("--studies", type=int, help="Studies for each kind of observer, in place of the usual number.")
    parser.add_argument("--first-seed", type=int, default=0, help="Develop on other seeds than those that you report.")
    parser.add_argument("--jobs", type=int, help="Number of cores to use.")
    options = parser.parse_args()
    n_missed = 0
    print("| Part | Observers | Studies | Wrong claims | Findings |\n| --- | --- | --- | --- | --- |")
    with workers(options.jobs):
        for part in options.parts:
            for scenario in importlib.import_module(f"studies.{part}").SCENARIOS:
                n_studies = options.studies or scenario.n_studies
                seeds = range(options.first_seed, options.first_seed + n_studies)
                counts = count_claims(scenario, seeds)
                print(table_row(part, scenario, counts, n_studies), flush=True)
                n_missed += sum(misses(counts[claim], n_studies, target) for claim, target in scenario.targets.items())
    return 1 if n_missed else 0


if __name__ == "__main__":
    sys.exit(main())
