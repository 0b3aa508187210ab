"""Figures, each drawn from one of a result's tables."""

from collections.abc import Iterator
from itertools import islice

from matplotlib.figure import Figure

from ....core.limits import MAX_LEVELS
from ...families import family_of
from ...pipeline.result import Result
from ...stats.behaviour import OBSERVED
from .frame import BLUE, GREEN, ORANGE, PURPLE
from .measures import meta_d_figure, ratio_figure, roc_figure
from .models import aic_figure, pattern_figure, rating_figure

# For each figure, the patterns that it shows and their colours.
PATTERN_FIGURES = {
    "difficulty": {"difficulty": BLUE},
    "instruction": {"instruction": PURPLE},
    "folded_x": {"correct trials": GREEN, "errors": ORANGE},
}
AIC_FIGURES = {"strategies": "aic", "individual": "aic_individual", "sdt": "aic_sdt", "nchoice": "aic_nchoice"}
FIGURE_NAMES = (*AIC_FIGURES.values(), *PATTERN_FIGURES, "ratings_sdt", "ratings_nchoice", "roc", "meta_d", "m_ratio")
MAX_LEVELS_DRAWN = 8


def draw_figures(result: Result) -> Iterator[tuple[str, Figure]]:
    """Each figure that the result has data for, by name. With `by`, a name ends in its level's number."""
    levels = dict(result.levels())
    if len(levels) > 1 and (result.group["measure"] == "m_ratio").any():
        yield "m_ratio", ratio_figure({title: (part.participants, part.group) for title, part in levels.items()})
    for n, (title, part) in enumerate(islice(levels.items(), MAX_LEVELS_DRAWN), 1):
        yield from ((name + f"_{n}" * bool(title), figure) for name, figure in _of_one_level(part))


def _of_one_level(result: Result) -> Iterator[tuple[str, Figure]]:
    sample = result.participants[result.participants["in_group"]]
    fitted = sample.dropna(subset="meta_d")
    if len(fitted) > 1:
        yield "meta_d", meta_d_figure(fitted)
    rocs = result.rocs[result.rocs["participant"].isin(sample["participant"])]
    if len(rocs):
        yield "roc", roc_figure(rocs)
    models = []
    if result.comparison is not None:
        models = list(result.comparison["model"])
        for family, rows in result.comparison.groupby("family"):
            yield AIC_FIGURES[str(family)], aic_figure(rows)
    if result.predictions is not None:
        ranked = result.predictions.sort_values("model", kind="stable", key=lambda names: names.map(models.index))
        for family, rows in ranked.groupby("family"):
            yield f"ratings_{family}", rating_figure(rows)
    for name, colours in PATTERN_FIGURES.items():
        rows = result.patterns[result.patterns["pattern"].isin(colours)]
        levels = rows.loc[rows["source"] == OBSERVED, "level"].unique()
        if 1 < len(levels) <= MAX_LEVELS:
            sources = set((rows := rows[rows["level"].isin(levels)])["source"])
            # One family is drawn: the first that predicts this pattern.
            shown = [model for model in models if model in sources]
            shown = [model for model in shown if family_of(model) == family_of(shown[0])]
            yield name, pattern_figure(rows, [OBSERVED, *shown], colours)
