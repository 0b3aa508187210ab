"""Each figure of the paper's page, with its source table and the numbers that go under it."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from ...model import Ensemble, Grid, cached_bank
from ...model.device import current_device
from ..individual.variant import Variant
from ..inputs.settings import Settings
from ..report.figures import PATTERN_FIGURES
from ..report.figures.models import aic_figure, pattern_figure
from ..results import Result
from ..rtnet.matching import PAPER_THRESHOLDS
from ..stats.behaviour import BY_STIMULUS, OBSERVED
from .figures import digit_figure, image_figure, mixed_figure, signature_figure
from .images import image_correlations, predict_unseen
from .signatures import signatures

N_RATINGS = 4
# The families that each of the paper's figures is drawn for: how their files' names end, and how their titles do.
ESTIMATORS = {
    "strategies": ("", "by the paper's procedure"),
    "individual": ("_individual", "with RTNet fitted to each person"),
}


@dataclass(frozen=True)
class Exhibit:
    """One figure of the page.

    Attributes:
        name: The name of its files, without a suffix.
        title: Its heading.
        figure: The figure itself.
        source: The table from which it can be drawn again.
        shown: The numbers that the page puts under it.
    """

    name: str
    title: str
    figure: Figure
    source: pd.DataFrame
    shown: pd.DataFrame


def strategy_exhibits(
    result: Result, pairs: pd.DataFrame, errors: pd.DataFrame, mixed: pd.DataFrame
) -> Iterator[Exhibit]:
    """Yield Figures 2 to 6 of Shekhar et al. 2025, for each of the `ESTIMATORS` in turn.

    Args:
        result: The fits of both.
        pairs: From `beside_observed`.
        errors: From `squared_errors`.
        mixed: From `mixed_models`.
    """
    assert result.comparison is not None
    for family, (suffix, how) in ESTIMATORS.items():
        comparison = _of_family(result.comparison, family)
        models = list(comparison["model"])
        digits = _of_family(pairs[pairs["pattern"].isin(BY_STIMULUS)], family)
        own_errors = _of_family(errors, family)
        tests = {analysis: rows[["model", "sse", "t", "p"]] for analysis, rows in own_errors.groupby("analysis")}

        scores = comparison[["model", "delta_aic", "ci_low", "ci_high", "n_best"]]
        yield Exhibit(f"fig2_aic{suffix}", f"Figure 2: AIC, {how}", aic_figure(comparison), comparison, scores)

        sources = [OBSERVED, *models]
        patterns = result.patterns[result.patterns["source"].isin(sources)]
        for letter, (analysis, colours) in zip("abc", PATTERN_FIGURES.items(), strict=True):
            rows = patterns[patterns["pattern"].isin(colours)]
            title = f"Figure 3{letter.upper()}: {analysis.replace('_x', ' X')}, {how}"
            figure = pattern_figure(rows, sources, colours)
            yield Exhibit(f"fig3{letter}_{analysis}{suffix}", title, figure, rows, tests[analysis])

        title = f"Figure 4: confidence by digit, {how}"
        yield Exhibit(f"fig4_digits{suffix}", title, digit_figure(digits, models), digits, tests["digits"])

        for number, (outcome, fits) in enumerate(_of_family(mixed, family).groupby("trials"), start=5):
            rows = digits[digits["pattern"] == f"stimulus, {outcome}"]
            yield Exhibit(
                name=f"fig{number}_{str(outcome).removesuffix(' trials')}{suffix}",
                title=f"Figure {number}: mixed models of {outcome}, {how}",
                figure=mixed_figure(rows, fits),
                source=rows.merge(fits[["model", "r", "r_low", "r_high", "delta_aic"]], on="model"),
                shown=fits[["model", "slope", "r", "z", "p", "delta_aic"]],
            )


def _of_family(table: pd.DataFrame, family: str) -> pd.DataFrame:
    return table[table["family"] == family]


def signature_thresholds(settings: Settings) -> dict[str, float]:
    """Return RTNet's threshold under each instruction for the signatures: the user's, or else the paper's."""
    return settings.thresholds or {instruction: PAPER_THRESHOLDS[instruction] for instruction in ("speed", "accuracy")}


def signature_exhibit(result: Result, trials: pd.DataFrame, settings: Settings) -> Exhibit:
    """Run RTNet through the experiment at the noise that matches the people, and test its signatures beside theirs.

    Args:
        result: The fits, with RTNet's `matching`.
        trials: The people's, after the exclusions.
        settings: Those of the fits.
    """
    from ...model.experiment import ExperimentDesign, simulate_experiment  # loads torch

    assert result.matching is not None
    design = ExperimentDesign(
        images=tuple(sorted(trials["image"].unique().tolist())),
        noise=dict(zip(result.matching["difficulty"], result.matching["noise"], strict=True)),
        thresholds=signature_thresholds(settings),
        seed=settings.seed,
    )
    network_trials = simulate_experiment(Ensemble.load(settings.ensemble), design, current_device())
    table = signatures(trials, network_trials)
    return Exhibit("signatures", "The six signatures of Rafiei et al.", signature_figure(table), table, table)


def image_exhibit(result: Result, trials: pd.DataFrame, settings: Settings) -> Exhibit:
    """Correlate people with the best individual model, image by image. The arguments are `signature_exhibit`'s."""
    assert result.shared is not None
    assert result.comparison is not None
    grid = Grid(seed=settings.seed, summed=settings.evidence)
    bank = cached_bank(Ensemble.load(settings.ensemble), trials["image"].unique(), grid)
    best = _of_family(result.comparison, "individual")["model"].iloc[0]
    variant = Variant(settings.thresholds, seed=settings.seed)
    if result.shared["readout"][0] == "plain":
        variant = variant.plain()

    table = image_correlations(trials, predict_unseen(bank, trials, best, N_RATINGS, variant))
    means = table.groupby(["scope", "measure"], sort=False)[["model", "ceiling"]].mean().reset_index()
    means["share_of_ceiling"] = means["model"] / means["ceiling"]
    return Exhibit("images", f"Image-by-image correlations, under {best}", image_figure(table), table, means)
