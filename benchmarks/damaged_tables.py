"""Damage clean tables, read them as a user would who follows the first advice, and compare with the real trials.

    python benchmarks/damaged_tables.py [--tables 1000] [--first-seed 0]

It prints the table in docs/files.md, and the seed of each table that gave a wrong number.
"""

import argparse
import shlex
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer
from studies.tables import Lab, clean_lab, damaged_lab
from tqdm import tqdm

from howsure.analysis import read_dataset
from howsure.analysis.inputs.counts import Tally
from howsure.analysis.sdt.association import association
from howsure.analysis.sdt.measures import n_choice_d_prime
from howsure.analysis.sdt.sensitivity import sensitivity
from howsure.cli.table_options import with_table_options
from howsure.core.advice import spelt_as_flags
from howsure.trials import InputError
from howsure.trials.dataset import Dataset
from howsure.trials.tables import Reading
from howsure.trials.tables.ratings import quantile_bins

MAX_REFUSALS = 4
TOLERANCE = 0.02  # in any person's d' or meta-d'; a quarter of it in AUC2
RIGHT, ADVISED, REFUSED, WRONG = "right at once", "right after advice", "refused", "wrong"


class Outcome(NamedTuple):
    kind: str
    flags: list[str]
    detail: str = ""


def read_with_flags(path: Path, flags: list[str]) -> Dataset:
    """Read a file with options as they would be typed after `howsure fit`."""
    found = []
    app = typer.Typer(add_completion=False)

    @app.command()
    @with_table_options
    def read(by: Annotated[list[str] | None, typer.Option()] = None, *, reading: Reading) -> None:
        found.append(read_dataset(path, reading=reading, by=by))

    with spelt_as_flags():
        app(flags, standalone_mode=False)
    return found[0]


def offered(message: str) -> list[list[str]]:
    """Each remedy in a message, split into words as a shell would."""
    return [shlex.split(line) for line in message.splitlines() if line.startswith("    --")]


def follow_advice(lab: Lab, folder: Path, max_refusals: int = MAX_REFUSALS) -> Outcome:
    path = folder / "trials.csv"
    path.write_text(lab.csv())
    flags: list[str] = []
    message = ""
    for _ in range(max_refusals + 1):
        try:
            dataset = read_with_flags(path, flags)
        except InputError as error:
            message = str(error)
            if not offered(message):
                break
            flags += offered(message)[0]
            continue
        difference = _difference(lab, dataset)
        if difference:
            return Outcome(WRONG, flags, difference)
        return Outcome(ADVISED if flags else RIGHT, flags, message)
    return Outcome(REFUSED, flags, message)


def _difference(lab: Lab, dataset: Dataset) -> str:
    """What differs between the measures of the trials as read and of the real ones, or ""."""
    truth = lab.truth.assign(correct=lab.truth["stimulus"] == lab.truth["response"])
    if truth["confidence"].nunique() > 12:
        ranks = truth.groupby("participant")["confidence"].transform(lambda own: quantile_bins(own.to_numpy(), 4))
    else:
        ranks = truth["confidence"].rank(method="dense")
    truth["confidence"] = ranks.astype(int)
    n_choices = 0 if lab.alternatives else len(lab.labels)
    expected = _measures(truth, n_choices, truth["confidence"].max(), lab.alternatives)
    found = _measures(dataset.trials, dataset.n_choices, dataset.n_ratings, dataset.scale().alternatives)
    if found.shape != expected.shape or (found.isna() != expected.isna()).any(axis=None):
        return "other measures or people"
    errors = (found - expected).abs().max()
    return "" if errors.max() <= TOLERANCE else f"{errors.idxmax()} is off by {errors.max():.2f}"


def _measures(trials: pd.DataFrame, n_choices: int, n_ratings: int, alternatives: int | None) -> pd.DataFrame:
    if not n_choices:
        trials = trials.assign(stimulus=1, response=2 - trials["correct"].astype(int))
    counts = Tally.of(trials, n_choices or 2, n_ratings).counts()
    if n_choices == 2:
        return sensitivity(counts)[["d_prime", "meta_d"]]
    return pd.DataFrame(
        {"d_prime": n_choice_d_prime(counts, alternatives), "4 x auc2": 4 * association(counts)["auc2"]}
    )


def outcome_of(seed: int, n_damages: int, folder: Path) -> tuple[Outcome, list[str]]:
    """One table's outcome, and the names of its damages."""
    rng = np.random.default_rng([n_damages, seed])
    if not n_damages:  # any refusal counts against a clean table
        return follow_advice(clean_lab(rng), folder, max_refusals=0), []
    lab, damages = damaged_lab(rng, n_damages)
    return follow_advice(lab, folder), damages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000, help="How many tables of each kind are made.")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for n_damages, title in enumerate(["Clean", "One fault", "Two faults"]):
            counts = Counter()
            for seed in tqdm(range(options.first_seed, options.first_seed + options.tables), title, disable=None):
                outcome, damages = outcome_of(seed, n_damages, Path(folder))
                counts[outcome.kind] += 1
                if outcome.kind in (WRONG, REFUSED):
                    print(
                        f"{title}, seed {seed}, {damages}: {outcome.kind}. {outcome.flags[:6]} {outcome.detail[:200]}"
                    )
            rows.append(f"| {title} | {' | '.join(str(counts[kind]) for kind in (RIGHT, ADVISED, REFUSED, WRONG))} |")
    print("| Tables | Right at once | Right after advice | Refused | Wrong |", "| --- " * 5 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
