"""What a user can choose about a fit."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import column_names
from ...core.settings import Names, ValidatedSettings
from ...model import NETWORKS, SUMMED, Grid, load_network
from ...model.observer import DEFAULT_NETWORK
from ...trials import INSTRUCTIONS
from .exclusions import load_rules

LAPSE = 0.05
FOLDS = 5
MAX_FOLDS = 50
# What is analysed apart unless it is named in `pool`, and the columns that may hold it.
KEPT_APART = {"task": ("task",), "protocol": ("protocol",), "visit": ("visit", "ses")}


class Settings(ValidatedSettings):
    """The choices behind a fit. Each is an option of `howsure fit` too.

    Args:
        models: Names of models or of whole families, or "none": a list, or one string with commas between them. None
            fits what suits the data. The names are looked up when the fit starts, as a plug-in may add some.
        exclusions: The name of a set of rules that leave out people and trials, or a file of such rules.
        lapse: The probability of a choice and a rating made at random, for the families strategies and nchoice.
        thresholds: RTNet's threshold for "speed" and for "accuracy", in place of fitted ones.
        evidence: What RTNet sums over its steps for confidence: "softmax" or "logits".
        network: The observer network that supplies the evidence for the strategies.
        ensemble: A folder of trained networks, in place of the shipped ones.
        seed: Of the evidence bank, the bootstrap and the folds.
        by: A column, or several to be crossed, whose levels are analysed apart and compared.
        held_out: A column and its value on the trials that are scored and not fitted: ("repeat", 1) or "repeat=1".
        folds: The number of folds in the rating models' cross-validation, or 0 for none.
        intervals: Whether every measure gets an interval, and not only meta-d' and the M-ratio.
        sd_ratio: The SD of the evidence for S1 over that for S2, in place of each person's z-ROC slope.
        sdt_lapse: A lapse probability for the two-choice models, in place of padding their counts.
        robustness: Whether to repeat the individual fits with other settings.
        paired: Whether an ID in several levels of `by` is one person. None asks, where that is doubtful.
        pool: Any of "visit", "protocol" and "task", to be taken together and not analysed apart.

    Raises:
        InputError: If a keyword is unknown, or a value cannot be used.
    """

    models: Names | None = None
    exclusions: str | Path | None = None
    lapse: float = Field(default=LAPSE, ge=1e-6, le=0.5)
    thresholds: dict[str, float] | None = None
    evidence: str = Grid.summed
    network: str = DEFAULT_NETWORK
    ensemble: Path | None = None
    seed: int = Field(default=0, ge=0)
    by: tuple[str, ...] = ()
    held_out: tuple[str, str] | None = None
    folds: int = FOLDS
    intervals: bool = False
    sd_ratio: float | None = Field(default=None, ge=0.1, le=10)
    sdt_lapse: float | None = Field(default=None, ge=1e-6, le=0.5)
    robustness: bool = False
    paired: bool | None = None
    pool: tuple[str, ...] = ()

    def __init__(self, models: str | Iterable[str] | None = None, *unnamed: object, **given: Any) -> None:
        if unnamed:
            raise InputError("Give every setting but the models by its name, as in Settings(models='sdt', folds=0).")
        super().__init__(models=models, **given)

    @property
    def own_pictures(self) -> bool:
        """Whether the network was trained on a lab's pictures, and not on MNIST."""
        if self.network == DEFAULT_NETWORK and self.ensemble is None:
            return False
        return load_network(self.network, self.ensemble).own is not None

    @field_validator("by", "pool", mode="before")
    @classmethod
    def _as_columns(cls, given: Any) -> Any:
        """A string is one name, even if it holds a comma."""
        if given is None or isinstance(given, str):
            return column_names(given)
        return given

    @field_validator("by")
    @classmethod
    def _each_column_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return column_names(names)

    @field_validator("pool")
    @classmethod
    def _can_be_pooled(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        kinds = tuple(name.casefold() for name in column_names(names))
        for kind in kinds:
            if kind not in KEPT_APART:
                raise InputError(
                    f"There is no {kind!r} to pool. Give {option('pool')} one of: {', '.join(KEPT_APART)}."
                )
        return kinds

    @field_validator("held_out", mode="before")
    @classmethod
    def _as_column_and_value(cls, given: Any) -> tuple[str, str] | None:
        if given is None:
            return None
        parts: list[Any] = []
        if isinstance(given, str):
            parts = given.split("=", 1)
        elif isinstance(given, Mapping):
            parts = [part for pair in given.items() for part in pair]
        elif isinstance(given, list | tuple):
            parts = list(given)
        if len(parts) != 2 or not str(parts[0]).strip() or not str(parts[1]):
            raise InputError(
                f"{option('held_out')} cannot be {given!r}. Give COLUMN=VALUE, as in {option('held_out', 'repeat=1')}."
            )
        return str(parts[0]).strip(), str(parts[1])

    @field_validator("exclusions")
    @classmethod
    def _rules_can_be_read(cls, name: str | Path | None) -> str | Path | None:
        if name is not None:
            load_rules(name)
        return name

    @field_validator("network")
    @classmethod
    def _network_is_known(cls, network: str) -> str:
        return NETWORKS.name_of(network)

    @field_validator("evidence")
    @classmethod
    def _evidence_is_known(cls, evidence: str) -> str:
        if evidence not in SUMMED:
            raise InputError(f"There is no evidence {evidence!r}. Choose from: {', '.join(SUMMED)}.")
        return evidence

    @field_validator("folds")
    @classmethod
    def _folds_are_possible(cls, folds: int) -> int:
        if folds != 0 and not 2 <= folds <= MAX_FOLDS:
            raise InputError(f"There cannot be {folds} folds. Give 2 to {MAX_FOLDS}, or 0 for no cross-validation.")
        return folds

    @field_validator("thresholds")
    @classmethod
    def _thresholds_are_on_the_grid(cls, thresholds: dict[str, float] | None) -> dict[str, float] | None:
        if not thresholds:
            return None
        on_grid = set(thresholds) == set(INSTRUCTIONS) and set(thresholds.values()) <= set(Grid.thresholds)
        if not on_grid or thresholds["speed"] > thresholds["accuracy"]:
            raise InputError(
                "Give a threshold for speed and one for accuracy that is no lower, each one of: "
                f"{', '.join(map(str, Grid.thresholds))}."
            )
        return thresholds
