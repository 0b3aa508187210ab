"""From participants' features to every table, and their folder. `howsure decode` and `howsure live` both end here."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...model.parallel import one_blas_thread
from ...trials.dataset import refuse_mixtures
from ..report.folder import Layout, software
from ..report.templates import template
from ..verdicts import Verdict, verdict_table
from ..verdicts import neural_rule as judging
from . import decoding, effects, features, filters, participant, pooling, waveforms
from .contrasts import contrasts
from .electrodes import check_names
from .features import Features, Recording, extract, left_out_channels
from .figures import FIGURES, draw_figures
from .settings import DecodeSettings

VERSION = 2
TABLES = (
    *("participants", "decoding", "epoch", "signal", "electrodes", "contributions", "lobes", "behaviour"),
    *("choice_probability", "choice_probability_time", "rules", "observers", "forward", "generalisation", "contrasts"),
    "verdicts",
)
LAYOUT = Layout("howsure-decoding", TABLES, tuple(FIGURES))


@dataclass(frozen=True)
class Decoded:
    tables: dict[str, pd.DataFrame]  # by their files' names; one that does not apply is absent
    provenance: dict[str, Any]

    @property
    def neural_rule(self) -> Verdict:
        """Which rule confidence follows, as in `verdicts.csv`."""
        return judging.neural_rule(self.tables.get("rules"))

    @property
    def rule(self) -> str:
        """The verdict in one word: balance, congruent, between or undecided."""
        return judging.outcome(self.neural_rule)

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
        return float((np.sign(after["heuristic"] - after["ideal"]).mean() + 1) / 2)

    @property
    def left_out(self) -> list[tuple[str, str, list[str]]]:
        """The channels that were not decoded: a participant, a reason, and the channels' names."""
        if "electrodes" not in self.tables:
            return []
        people = self.tables["electrodes"].groupby("participant", sort=False)
        return [(str(name), *entry) for name, own in people for entry in left_out_channels(own).items()]

    def summary(self) -> pd.DataFrame:
        """For each target: the mean areas, and the first time at which half of the participants are above chance."""
        course, rows = self.tables["decoding"].query("time >= 0"), self.tables["epoch"].groupby("target", sort=False)
        share = (course["p_corrected"] <= participant.SIGNIFICANT).groupby([course["target"], course["time"]]).mean()
        onset = share[share >= 0.5].reset_index().groupby("target")["time"].min()
        table = rows[["auc", "peak_auc", "chance"]].mean().assign(n=rows.size(), onset=onset)
        return table.assign(n_above_chance=rows["p"].agg(lambda p: (p <= participant.SIGNIFICANT).sum())).reset_index()


@one_blas_thread()
def decode(recordings: Iterable[Recording | Features], settings: DecodeSettings | None = None) -> Decoded:
    """Participants are taken one at a time, so memory does not grow with their number."""
    settings, parts, people, inputs, notes = settings or DecodeSettings(), {}, [], [], {}
    channels, labels = set(), set()
    for data in recordings:
        data = extract(data, settings) if isinstance(data, Recording) else data
        design, name = decoding.Design.of(data.trials, settings), data.participant
        if name in notes:
            raise InputError(f"The recordings of {name} are parted by someone else's. Give them one after another.")
        people.append((name, len(data.trials), data.values.shape[2], "; ".join(design.notes), data.simulated))
        refuse_mixtures(pd.DataFrame([(row[0], row[-1]) for row in people], columns=["participant", "simulated"]))
        own = dict(participant.participant_tables(data, design, settings))
        if data.electrodes is not None:
            own["electrodes"] = data.electrodes
            channels |= set(data.electrodes["electrode"])
        for table, rows in own.items():
            parts.setdefault(table, []).append(rows.assign(participant=name)[["participant", *rows.columns]])
        notes[name], inputs = [*data.notes, *design.notes], [*inputs, *data.inputs]
        labels.add(data.labels)
        del data
    if "decoding" not in parts:
        reasons = "; ".join(f"{name}: {', '.join(own)}" for name, own in list(notes.items())[:3])
        raise InputError(f"There is too little to decode. {reasons}. Give more trials.")
    if channels:
        check_names(sorted(channels), settings)
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
    tables["participants"] = pd.DataFrame(
        [row[:-1] for row in people], columns=["participant", "n_trials", "n_channels", "note"]
    )
    tables["contrasts"] = contrasts(tables)
    modules = (waveforms, filters, features, decoding, participant, pooling, effects, judging)
    constants = (vars(module).items() for module in modules)
    provenance = {
        "format": LAYOUT.format,
        "version": VERSION,
        "simulated": people[0][-1],
        "inputs": list({str(source): source for source in inputs}.values()),
        "notes": notes,
        "categories": labels.pop() if len(labels) == 1 else ("first", "second"),
        "settings": asdict(settings),
        "constants": {
            name.lower(): value
            for names in constants
            for name, value in names
            if name.isupper() and isinstance(value, int | float | tuple)
        },
        "software": software("mne", "scikit-learn"),
    }
    result = Decoded(tables, provenance)
    tables["verdicts"] = verdict_table([result.neural_rule])
    exceedance = None if np.isnan(result.exceedance) else result.exceedance
    provenance |= {"rule": result.rule, "verdict": result.verdict, "exceedance_probability": exceedance}
    return result


def write_decoded(result: Decoded, folder: Path | str) -> Path:
    """Replace any earlier result in the folder, and return the report's path."""

    def report(images: dict[str, str]) -> str:
        return template("decoding.html").render(result=result, images=images, **vars(result))

    # Programs may count on this file, so data with no choices get its header.
    empty = {"choice_probability": pd.DataFrame(columns=["participant", "behaviour", "rule", "cp"])}
    return LAYOUT.write(Path(folder), empty | result.tables, draw_figures(result.tables), result.provenance, report)
