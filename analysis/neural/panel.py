"""What the live page shows of a neural stream, and how it is worked out from the trials so far."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from ...core.errors import InputError
from ..report.figures.frame import as_svg
from ..report.templates import template
from ..verdicts import Verdict
from ..verdicts.neural_rule import neural_rule
from .decoding import Design, TimeCourse
from .features import Recording, extract, judged_electrodes, left_out_channels
from .figures import live_figure
from .participant import core_tables
from .settings import DecodeSettings

STRIDE = 5  # during a session, every fifth time point is decoded


def running_tables(recording: Recording, settings: DecodeSettings) -> tuple[dict[str, pd.DataFrame], int]:
    """Decode quickly, at coarse steps and without permutations.

    Args:
        recording: The trials so far.
        settings: Those of the final decoding.

    Returns:
        `core_tables`, or no table while the trials are too few; and the number of trials without artefacts.
    """
    features = extract(recording, settings)
    features = replace(features, values=features.values[::STRIDE], times=features.times[::STRIDE])
    design = Design.of(features.trials, settings.changed(permutations=0))
    if not design.targets:
        return {}, len(features.trials)
    course = TimeCourse.of(features.values, design, settings.cost)
    return core_tables(features, design, course), len(features.trials)


@dataclass(frozen=True)
class Curves:
    """The decoding of the trials so far.

    Attributes:
        tables: From `running_tables`.
        n_trials: The number of trials behind them.
        verdict: On the neural rule, once confidence can be decoded.
        final: Whether that verdict is the one that is written at the end.
        left_out: The names of the channels that are not decoded, for each reason.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    n_trials: int = 0
    verdict: Verdict | None = None
    final: bool = False
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, recording: Recording, settings: DecodeSettings) -> Self:
        """Decode a running session. Its verdict allows for being asked again after every trial."""
        left_out = left_out_channels(judged_electrodes(recording, settings))
        try:
            tables, n_trials = running_tables(recording, settings)
        except InputError:  # such as every channel being flat, which has its alert
            return cls(left_out=left_out)
        verdict = None
        if "rules" in tables:
            verdict = neural_rule(tables["rules"].assign(participant=recording.participant), interim=True)
        return cls(tables, n_trials, verdict, left_out=left_out)

    @cached_property
    def svg(self) -> str:
        """The figure as SVG, or "" if there is nothing to draw yet. It is made only when a browser asks for it."""
        return as_svg(live_figure(self.tables)) if self.tables else ""


@dataclass(frozen=True, eq=False)
class Panel:
    """The live page's part for the neural stream.

    Attributes:
        name: The stream's name.
        alerts: What the experimenter should act on.
        curves: The decoding so far.
        n_missed: The number of trials that have no signal to go with them.
    """

    name: str
    alerts: tuple[str, ...] = ()
    curves: Curves = field(default_factory=Curves)
    n_missed: int = 0

    @cached_property
    def html(self) -> str:
        """The panel as a section of the page."""
        return template("neural.html").render(name=self.name, curves=self.curves, n_missed=self.n_missed)
