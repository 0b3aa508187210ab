"""From participants' features to every table. `howsure decode` and `howsure live` both end here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...model.parallel import one_blas_thread
from ...trials.dataset import refuse_mixtures
from ..verdicts import Verdict, verdict_table
from ..verdicts.neural_rule import neural_rule, outcome
from .contrasts import contrasts
from .decoding import Design
from .electrodes import check_names
from .features import Features, Recording, extract, left_out_channels
from .participant import SIGNIFICANT, participant_tables
from .provenance import describe_method
from .settings import DecodeSettings

FORMAT = "howsure-decoding"
VERSION = 2
TABLES = (
    "participants",
    "decoding",
    "epoch",
    "signal",
    "electrodes",
    "contributions",
    "lobes",
    "behaviour",
    "choice_probability",
    "choice_probability_time",
    "rules",
    "observers",
    "forward",
    "generalisation",
    "contrasts",
    "verdicts",
)


@dataclass(frozen=True)
class Decoded:
    """The result of `decode`.

    Attributes:
        tables: Each by its file's name, without ".csv". One that does not apply to the data is absent.
        provenance: What `result.json` holds: the inputs, the notes, the settings and the verdict.
    """

    tables: dict[str, pd.DataFrame]
    provenance: dict[str, Any]

    @property
    def neural_rule(self) -> Verdict:
        """Which rule confidence follows, as in `verdicts.csv`."""
        return neural_rule(self.tables.get("rules"))

    @property
    def rule(self) -> str:
        """The verdict in one word: balance, congruent, between or undecided."""
        return outcome(self.neural_rule)

    @property
    def verdict(self) -> str:
        """The verdict and its grounds, in sentences."""
        return self.neural_rule.reason

    @property
    def exceedance(self) -> float:
        """The share of participants' time points after onset at which the heuristic observer does better."""
        if "observers" not in self.tables:
            return np.nan
        after = self.tables["observers"].query("time >= 0")
        mean_sign = np.sign(after["heuristic"] - after["ideal"]).mean()
        return float((mean_sign + 1) / 2)  # so a tie counts as half

    @property
    def left_out(self) -> list[tuple[str, str, list[str]]]:
        """The channels that were not decoded: a participant, a reason, and the channels' names."""
        if "electrodes" not in self.tables:
            return []
        people = self.tables["electrodes"].groupby("participant", sort=False)
        return [
            (str(participant), reason, channels)
            for participant, electrodes in people
            for reason, channels in left_out_channels(electrodes).items()
        ]

    def summary(self) -> pd.DataFrame:
        """Sum up the decoding over participants.

        Returns:
            A row for each `target`. `auc` is the mean of the whole-epoch AUCs, `peak_auc` that of the time courses'
            peaks and `chance` that of the permutations. Of the `n` participants, `n_above_chance` are so over the
            whole epoch. `onset` is the first time, in seconds, at which half of them are above chance.
        """
        courses = self.tables["decoding"].query("time >= 0")
        above_chance = courses["p_corrected"] <= SIGNIFICANT
        share = above_chance.groupby([courses["target"], courses["time"]]).mean()
        onset = share[share >= 0.5].reset_index().groupby("target")["time"].min()

        epochs = self.tables["epoch"].groupby("target", sort=False)
        table = epochs[["auc", "peak_auc", "chance"]].mean()
        table["n"] = epochs.size()
        table["onset"] = onset
        table["n_above_chance"] = epochs["p"].agg(lambda p: (p <= SIGNIFICANT).sum())
        return table.reset_index()


class _Person(NamedTuple):
    """What is kept of one participant once their signal has been decoded."""

    participant: str
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    inputs: list[dict[str, Any]]
    labels: tuple[str, ...]
    simulated: bool


@one_blas_thread()
def decode(recordings: Iterable[Recording | Features], settings: DecodeSettings | None = None) -> Decoded:
    """Decode stimulus, decision and confidence, and test which rule confidence follows.

    Args:
        recordings: One for each participant, as from `read_recordings` or `simulate_features`. They are taken one at a
            time, so memory does not grow with their number.
        settings: The same as they were read with.

    Returns:
        Every table and the verdict, which `write_decoded` saves.

    Raises:
        InputError: If nobody has enough trials, or simulated and real data are mixed.
    """
    settings = settings or DecodeSettings()
    people: list[_Person] = []
    for data in recordings:
        _check_may_join(data, people)
        if isinstance(data, Recording):
            data = extract(data, settings)
        people.append(_decode_person(data, settings))
        del data  # or it would still fill the memory while the next recording is read

    tables = _joined_tables(people)
    if "decoding" not in tables:
        reasons = "; ".join(f"{person.participant}: {', '.join(person.notes)}" for person in people[:3])
        raise InputError(f"There is too little to decode. {reasons}. Give more trials.")
    if "electrodes" in tables:
        check_names(sorted(set(tables["electrodes"]["electrode"])), settings)
    tables["contrasts"] = contrasts(tables)

    result = Decoded(
        tables, {"format": FORMAT, "version": VERSION} | _describe_data(people) | describe_method(settings)
    )
    tables["verdicts"] = verdict_table([result.neural_rule])
    result.provenance.update(
        rule=result.rule,
        verdict=result.verdict,
        exceedance_probability=None if np.isnan(result.exceedance) else result.exceedance,
    )
    return result


def _check_may_join(data: Recording | Features, people: list[_Person]) -> None:
    if any(person.participant == data.participant for person in people):
        raise InputError(
            f"The recordings of {data.participant} are parted by someone else's. Give them one after another."
        )
    origins = [(person.participant, person.simulated) for person in (*people, data)]
    refuse_mixtures(pd.DataFrame(origins, columns=["participant", "simulated"]))


def _decode_person(features: Features, settings: DecodeSettings) -> _Person:
    design = Design.of(features.trials, settings)
    tables = participant_tables(features, design, settings)
    about = {"n_trials": len(features.trials), "n_channels": features.values.shape[2], "note": "; ".join(design.notes)}
    tables["participants"] = pd.DataFrame([about])
    if features.electrodes is not None:
        tables["electrodes"] = features.electrodes
    notes = [*features.notes, *design.notes]
    return _Person(features.participant, tables, notes, list(features.inputs), features.labels, features.simulated)


def _joined_tables(people: list[_Person]) -> dict[str, pd.DataFrame]:
    """Everyone's tables of each kind as one, with `participant` as its first column."""
    parts = {}
    for person in people:
        for name, table in person.tables.items():
            labelled = table.assign(participant=person.participant)[["participant", *table.columns]]
            parts.setdefault(name, []).append(labelled)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _describe_data(people: list[_Person]) -> dict[str, Any]:
    """What `result.json` records about the recordings."""
    # One table of trials may serve everyone, and is listed once.
    inputs = {str(source): source for person in people for source in person.inputs}
    same_labels = all(person.labels == people[0].labels for person in people)
    return {
        "simulated": people[0].simulated,
        "inputs": list(inputs.values()),
        "notes": {person.participant: person.notes for person in people},
        "categories": people[0].labels if same_labels else ("first", "second"),
    }
