"""Simulated patients: their evidence and answers, and their data as features or as files."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
from scipy.special import ndtr
from tqdm import tqdm

from ...core.errors import InputError
from ...core.replacing import filling
from ...core.writing import write_to_disk
from ...trials import PlannedTrial
from ...trials.export import csv_bytes
from ..observers.faces import FaceObserver
from .cortex import MAINS, Cortex, burst, implant
from .features import Features
from .sources import SIMULATED

RULES = ("balance", "congruent")
D_PRIMES = {"difficult": 1.4, "easy": 2.2}
MAX_D_PRIME = 6
# About the mean and the SD, at those d' values, of what each rule reads. They spread the ratings over the scale.
_READING_MEANS = {"balance": 1.45, "congruent": 1.4}
_READING_SDS = {"balance": 1.1, "congruent": 0.9}
_NOISE_TIME = 0.1  # seconds, in which the correlation of a feature's noise falls to 1/e


@dataclass(frozen=True)
class Patient:
    """An observer who has separate evidence for a face and for a house, and chooses the greater.

    Attributes:
        rule: With "congruent", confidence follows the chosen evidence. With "balance", it follows the chosen minus
            the unchosen evidence.
        seed: The seed of the trials and of the signals.
        n_ratings: The number of points on the scale of confidence.
        confidence_noise: The noise in the ratings, in SDs of what the rule reads.
    """

    rule: str = "congruent"
    seed: int = 0
    n_ratings: int = 2
    confidence_noise: float = 0.5

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"There is no rule {self.rule!r}. Choose from: {', '.join(RULES)}.")

    @property
    def truth(self) -> dict[str, Any]:
        """What a simulated session records about its observer."""
        return {"strategy": self.rule} | asdict(self)

    def respond(self, stimulus: np.ndarray, d_prime: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Answer some trials.

        Args:
            stimulus: 1 for a face and 2 for a house, [trial].
            d_prime: The patient's sensitivity on each trial.
            rng: The source of the noise.

        Returns:
            A row for each trial: `stimulus`, `response`, `confidence` from 1, `rt` in seconds, and the evidence for
            a `face` and for a `house`.
        """
        # Each kind of evidence has unit noise, so a mean of d' / sqrt(2) for the one shown gives a sensitivity of d'.
        is_shown = np.array([stimulus == 1, stimulus == 2])
        evidence = rng.normal(np.where(is_shown, np.sqrt(2) / 2 * d_prime, 0))
        chosen = evidence.max(axis=0)
        unchosen = evidence.min(axis=0)

        reading = chosen - unchosen if self.rule == "balance" else chosen
        z = (reading - _READING_MEANS[self.rule]) / _READING_SDS[self.rule]
        quantile = ndtr(rng.normal(z, self.confidence_noise) / np.hypot(1, self.confidence_noise))
        rating = np.minimum(quantile * self.n_ratings, self.n_ratings - 1).astype(int) + 1

        median_rt = 0.6 + 1 / (1 + chosen - unchosen)
        rt = median_rt * rng.lognormal(0, 0.15, len(stimulus))
        return pd.DataFrame(
            {
                "stimulus": stimulus,
                "response": evidence.argmax(axis=0) + 1,
                "confidence": rating,
                "rt": rt.round(3),
                "face": evidence[0],
                "house": evidence[1],
            }
        )

    def session(self, n_trials: int) -> pd.DataFrame:
        """Return `respond`'s table for a balanced session in random order, with each `trial` and `difficulty`."""
        rng = np.random.default_rng([self.seed, 0])
        condition = rng.permutation(n_trials) % 4
        stimulus = condition % 2 + 1
        difficulty = np.array(list(D_PRIMES))[condition // 2]
        d_prime = np.array([D_PRIMES[level] for level in difficulty])
        trials = self.respond(stimulus, d_prime, rng)
        return trials.assign(trial=np.arange(n_trials) + 1, difficulty=difficulty)

    def at(self, trial: PlannedTrial) -> dict[Any, Any]:
        """Return `respond`'s row for a trial of the real task, with the usual simulated observer's sensitivity.

        The same trial always gets the same answer, so the task and the amplifier agree on its evidence.
        """
        d_prime = min(FaceObserver.d_prime(trial.level), MAX_D_PRIME)
        rng = np.random.default_rng([self.seed, zlib.crc32(trial.phase.encode()), trial.trial])
        [answer] = self.respond(np.array([trial.stimulus]), np.array([d_prime]), rng).to_dict("records")
        return answer

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        """Return the response, its RT in seconds, the rating and the rating's RT, as every simulated observer does."""
        answer = self.at(trial)
        return answer["response"], answer["rt"], answer["confidence"], 0


def simulate_features(
    patient: Patient,
    n_trials: int = 400,
    n_channels: int = 40,
    gain: float = 0.14,
    shared: float = 0.2,
    step: float = 0.05,
) -> Features:
    """Simulate a patient's high-gamma power from -0.2 to 1 s. Leaving out the voltage behind it is much quicker.

    Args:
        patient: Whose evidence the power shows.
        n_trials: The number of trials.
        n_channels: The number of electrodes.
        gain: What one unit of evidence adds to a typical tuned electrode at the peak of its burst, in SDs of the noise.
        shared: The share of the noise's variance that is common to all the electrodes.
        step: The seconds between time points.

    Returns:
        Features that `decode` takes.
    """
    trials = patient.session(n_trials)
    rng = np.random.default_rng([patient.seed, 1])
    times = np.arange(-0.2, 1 + step / 2, step).round(3) + 0  # adding 0 turns -0.0 into 0.0
    electrodes, tuning = implant(n_channels, rng)

    own_noise = rng.standard_normal((len(times), n_trials, n_channels))
    shared_noise = rng.standard_normal((len(times), n_trials, 1))
    noise = np.sqrt(1 - shared) * own_noise + np.sqrt(shared) * shared_noise
    kept = np.exp(-step / _NOISE_TIME)
    for now in range(1, len(times)):
        noise[now] = kept * noise[now - 1] + np.sqrt(1 - kept**2) * noise[now]

    drive = trials[["face", "house"]].to_numpy() @ tuning.T  # [trial, channel]
    power = noise + gain * burst(times)[:, None, None] * drive
    return Features(
        participant=f"{patient.rule}-{patient.seed}",
        trials=trials.drop(columns=["face", "house"]),
        values=power[..., None].astype(np.float32),
        times=times,
        electrodes=electrodes,
        simulated=True,
    )


def write_patients(
    folder: Path, rule: str, n_patients: int, n_trials: int, n_channels: int, rate: float, seed: int
) -> list[Path]:
    """Write a FIF file for each patient, with tables of trials and electrodes beside it, all of them or none.

    Args:
        folder: A new or empty folder.
        rule: The rule that their confidence follows, "congruent" or "balance".
        n_patients: The number of patients.
        n_trials: The number of trials for each patient.
        n_channels: The number of electrodes for each patient.
        rate: Samples a second.
        seed: The seed of the trials and the signals.

    Returns:
        The paths of the FIF files.
    """
    paths = []
    with filling(folder) as draft:
        for n in tqdm(range(n_patients), "Simulating", unit=" patients", delay=2, leave=False, disable=None):
            name = f"sim-{n + 1:02}"
            patient = Patient(rule, 1000 * seed + n)
            cortex = Cortex(n_channels, rate, patient.seed)
            raw, trials = _record(patient, cortex, n_trials, rate, f"{SIMULATED}, with the {rule} rule")
            electrodes = cortex.electrodes.drop(columns="bad")
            raw.save(draft / f"{name}_raw.fif", verbose="error")
            write_to_disk(draft / f"{name}.csv", csv_bytes(trials.assign(participant=name, simulated=True)))
            write_to_disk(draft / f"{name}_electrodes.csv", csv_bytes(electrodes.assign(simulated=True)))
            paths.append(folder / f"{name}_raw.fif")
    return paths


def _record(
    patient: Patient, cortex: Cortex, n_trials: int, rate: float, description: str
) -> tuple[mne.io.RawArray, pd.DataFrame]:
    """One session's recording, with each stimulus as an annotation, and its trials."""
    trials = patient.session(n_trials)
    seconds_since_last = (trials["rt"] + 1.25).shift(fill_value=2)
    onsets = np.round(seconds_since_last.cumsum().to_numpy() * rate) / rate  # each falls on a sample
    for onset, face, house in zip(onsets, trials.pop("face"), trials.pop("house"), strict=True):
        cortex.see(onset, face, house)
    info = mne.create_info(list(cortex.electrodes["electrode"]), rate, "ecog")
    info["description"] = description
    info["line_freq"] = MAINS
    samples = np.empty((len(cortex.electrodes), round((onsets[-1] + 3) * rate)))
    for part in np.array_split(samples, samples.shape[1] // 2000, axis=1):
        part[:] = cortex.next(part.shape[1])
    for role in ("stimulus", "response"):
        trials[role] = trials[role].map({1: "face", 2: "house"})
    raw = mne.io.RawArray(samples, info, verbose="error")
    raw.set_annotations(mne.Annotations(onsets, 0, list(trials["stimulus"])))
    return raw, trials
