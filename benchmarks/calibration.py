"""How often each verdict makes a wrong claim, and how often it finds the truth, in simulated studies.

Usage: python benchmarks/calibration.py [PART...] [--studies N] [--first-seed N] [--jobs N]

It prints the table of docs/verdicts.md, and exits with 1 if a rate misses its target by more than sampling error.
"""

import argparse
import importlib
import sys
from collections.abc import Iterator

import pandas as pd
from scipy.stats import binom
from studies.scenario import Scenario, Target

from howsure.model.parallel import spread, workers

PARTS = ("models", "strategies", "evidence_rule", "groups", "decoding")  # modules of `studies`, with their SCENARIOS
SAMPLING_P = 0.01  # a rate misses its target if a product that just meets it would do so badly this seldom


def misses(n_made: int, n_studies: int, target: Target) -> bool:
    """Whether a claim's count is outside its target by more than sampling error."""
    too_often = binom.sf(n_made - 1, n_studies, target.highest) < SAMPLING_P
    too_seldom = binom.cdf(n_made, n_studies, target.lowest) < SAMPLING_P
    return bool(too_often or too_seldom)


def in_words(target: Target) -> str:
    if target.lowest > 0:
        return f"{target.lowest:.0%} or more"
    return f"{target.highest:.0%} or less" if target.highest < 1 else ""


def rates(scenario: Scenario, seeds: range) -> Iterator[tuple[str, int, bool]]:
    """Run a study for each seed. Yield each claim, the number of studies that made it, and whether that is a miss."""
    made = pd.DataFrame(spread(scenario.study, seeds, scenario.observers, long=True))
    for claim, target in scenario.targets.items():
        n_made = int(made[claim].sum())
        yield claim, n_made, misses(n_made, len(seeds), target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"Any of: {', '.join(PARTS)}.")
    parser.add_argument("--studies", type=int, help="Studies for each kind of observer, in place of the usual number.")
    parser.add_argument("--first-seed", type=int, default=0, help="Develop on other seeds than those that you report.")
    parser.add_argument("--jobs", type=int, help="Number of cores to use.")
    options = parser.parse_args()
    n_missed = 0
    print("| Part | Observers | Claim | Studies | Target |\n| --- | --- | --- | --- | --- |")
    with workers(options.jobs):
        for part in options.parts:
            for scenario in importlib.import_module(f"studies.{part}").SCENARIOS:
                n_studies = options.studies or scenario.n_studies
                seeds = range(options.first_seed, options.first_seed + n_studies)
                for claim, n_made, missed in rates(scenario, seeds):
                    target = in_words(scenario.targets[claim]) + (" (missed)" if missed else "")
                    row = f"| {part} | {scenario.observers} | {claim} | {n_made} of {n_studies} | {target} |"
                    print(row, flush=True)
                    n_missed += missed
    return 1 if n_missed else 0


if __name__ == "__main__":
    sys.exit(main())
