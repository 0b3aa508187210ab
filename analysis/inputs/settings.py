"""What a user can choose about a fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.labels import column_names
from ...model import SUMMED, Grid
from ...model.ensemble import PICTURES
from ...trials import INSTRUCTIONS
from ..sdt import default_models, model_names
from ..strategies import STRATEGIES
from .exclusions import load_rules

LAPSE = 0.05
FOLDS = 5
INDIVIDUAL = "individual:"
SDT = "sdt"  # the rating models that suit the number of choices
# What is analysed apart unless it is named in `pool`, and the columns that may hold it.
KEPT_APART = {"task": ("task",), "protocol": ("protocol",), "visit": ("visit", "ses")}


def strategy_named(name: str) -> str:
    for known in STRATEGIES:
        if known.casefold() == name.strip().casefold():
            return known
    raise InputError(f"There is no strategy {name!r}. The strategies are: {', '.join(STRATEGIES)}.")


def family_of(model: str) -> str:
    """Likelihoods are compared only within a family."""
    return "strategies" if model in STRATEGIES else model.partition(":")[0] if ":" in model else SDT


def expand_models(names: Iterable[str]) -> tuple[str, ...]:
    """Models by name, from names and sets. Only "sdt" in lower case is a set; "SDT" is one model."""
    models = [*STRATEGIES, *(INDIVIDUAL + name for name in STRATEGIES), *model_names()]
    known = {name.casefold(): [name] for name in models}
    for family in ("strategies", "individual", "nchoice", "none"):
        known[family] = [name for name in models if family_of(name) == family]
    expanded = []
    for name in map(str.strip, names):
        if name.casefold() not in known:
            raise InputError(
                f"There is no strategy or model {name!r}. Choose from: {', '.join(models)}; "
                "or the sets individual, strategies, sdt, nchoice and none."
            )
        expanded += [SDT] if name == SDT else known[name.casefold()]
    return tuple(dict.fromkeys(expanded))


@dataclass(frozen=True)
class Settings:
    models: tuple[str, ...] | None = None  # None fits what suits the data
    exclusions: str | Path | None = None  # the name of a set of rules, or a file of them
    lapse: float = LAPSE  # the probability of a choice and a rating made at random, for strategies and nchoice
    thresholds: dict[str, float] | None = None  # by instruction, in place of matched ones
    evidence: str = Grid.summed  # what is summed for confidence
    ensemble: Path | None = None  # in place of the shipped one
    seed: int = 0  # of the evidence bank, the bootstrap and the folds
    by: Sequence[str] = ()  # a column, or several to be crossed, whose levels are analysed apart and compared
    held_out: tuple[str, str] | None = None  # a column and its value on the trials that are scored, and not fitted
    folds: int = FOLDS  # of the rating models' cross-validation; 0 for none
    intervals: bool = False  # for every measure, and not only meta-d' and the M-ratio
    sd_ratio: float | None = None  # S1's SD over S2's, in place of each person's z-ROC slope
    sdt_lapse: float | None = None  # for the two-choice models, in place of padding

    robustness: bool = False  # repeats the individual fits with other settings
    paired: bool | None = None  # whether an ID in several levels is one person. None asks, where that is doubtful
    pool: Sequence[str] = ()  # any of "visit", "protocol" and "task", to be taken together

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", column_names(self.by))
        object.__setattr__(self, "pool", tuple(name.casefold() for name in column_names(self.pool)))
        for name in self.pool:
            if name not in KEPT_APART:
                raise InputError(f"There is no {name!r} to pool. Give --pool one of: {', '.join(KEPT_APART)}.")
        if self.models is not None:
            object.__setattr__(self, "models", expand_models(self.models))
        if self.exclusions is not None:
            load_rules(self.exclusions)
        if self.evidence not in SUMMED:
            raise InputError(f"There is no evidence {self.evidence!r}. Choose from: {', '.join(SUMMED)}.")
        for lapse in (self.lapse, self.sdt_lapse):
            if lapse is not None and not 1e-6 <= lapse <= 0.5:
                raise InputError(f"The lapse probability is {lapse:g}. Give one from 0.000001 to 0.5.")
        if self.folds not in (0, *range(2, 51)):
            raise InputError(f"There cannot be {self.folds} folds. Give 2 to 50, or 0 for no cross-validation.")
        if self.sd_ratio is not None and not 0.1 <= self.sd_ratio <= 10:
            raise InputError(f"The ratio of SDs is {self.sd_ratio:g}. Give one from 0.1 to 10.")
        if fixed := self.thresholds:
            on_grid = set(fixed) == set(INSTRUCTIONS) and set(fixed.values()) <= set(Grid.thresholds)
            if not on_grid or fixed["speed"] > fixed["accuracy"]:
                raise InputError(
                    "Give a threshold for speed and one for accuracy that is no lower, each one of: "
                    f"{', '.join(map(str, Grid.thresholds))}."
                )

    @property
    def strategies(self) -> tuple[str, ...]:
        return tuple(name for name in (STRATEGIES if self.models is None else self.models) if name in STRATEGIES)

    @property
    def own_pictures(self) -> bool:
        """Whether the ensemble was trained on a lab's pictures, and not on MNIST."""
        return self.ensemble is not None and Path(self.ensemble, PICTURES).exists()

    def families_for(self, task: str, n_choices: int) -> dict[str, tuple[str, ...]]:
        """The models to fit, by family. `n_choices` is 0 for trials that say only whether an answer was correct."""
        if n_choices == 0:
            if set(self.models or ()) - {SDT, *expand_models(["nchoice"])}:
                raise InputError(
                    "These trials say only whether each answer was correct, and the models need its stimulus and "
                    "response. Leave out --models."
                )
            return {}
        usual = (
            ("individual", SDT) if self.own_pictures else ("individual", "strategies") if task == "digits" else (SDT,)
        )
        asked = expand_models(usual) if self.models is None else self.models
        suited = default_models(n_choices)
        families: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys(model for item in asked for model in (suited if item == SDT else [item])):
            families[family_of(name)] = (*families.get(family_of(name), ()), name)
        if "strategies" in families and self.own_pictures:
            raise InputError(
                "The paper's procedure is for MNIST's digits. With your own ensemble, give --models individual."
            )
        if {"strategies", "individual"} & set(families) and task != "digits" and not self.own_pictures:
            raise InputError(
                "The strategies are for the digit task, and need each trial's MNIST image (--column image=NAME). "
                "For other trials, leave out --models, give --models nchoice for the same rules without RTNet, "
                "or --ensemble with networks trained on your pictures."
            )
        if self.robustness and "individual" not in families:
            raise InputError("--robustness is for the individual fits, and there are none. Leave it out.")
        if SDT in families and n_choices > 2:
            raise InputError(
                f"{families[SDT][0]} is for two choices, and there are {n_choices}. Give --models nchoice."
            )
        return families
