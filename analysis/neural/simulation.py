"""Simulated patients: their evidence and answers, and the high-gamma bursts that show that evidence."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfilt
from scipy.special import ndtr
from tqdm import tqdm

from ...core.errors import InputError
from ...core.replacing import filling
from ...core.writing import write_to_disk
from ...trials import PlannedTrial
from ...trials.export import csv_bytes
from ..observers.faces import FaceObserver
from .electrodes import AXES
from .features import Features
from .sources import SIMULATED

RULES = ("balance", "congruent")
PEAK, WIDTH = 0.35, 0.12  # of a burst, in seconds
MAINS = 60
D_PRIMES = {"difficult": 1.4, "easy": 2.2}
_LOBES = {"occipital": (30, -88, 0), "temporal": (52, -35, -14), "parietal": (42, -50, 48), "frontal": (38, 28, 28)}
_CORNERS = (0.3, 3.0, 30.0)  # Hz. Noise with these time constants adds up to about 1/f


@dataclass(frozen=True)
class Patient:
    """Has separate evidence for a face and for a house, and chooses the greater."""

    rule: str = "congruent"
    seed: int = 0
    n_ratings: int = 2
    confidence_noise: float = 0.5  # in SDs of what the rule reads

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"There is no rule {self.rule!r}. Choose from: {', '.join(RULES)}.")

    @property
    def truth(self) -> dict[str, Any]:
        return {"strategy": self.rule} | asdict(self)

    def respond(self, stimulus: np.ndarray, d_prime: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        evidence = rng.normal(np.sqrt(2) / 2 * d_prime * [stimulus == 1, stimulus == 2])
        chosen, unchosen = evidence.max(axis=0), evidence.min(axis=0)
        sure = (chosen - unchosen - 1.45) / 1.1 if self.rule == "balance" else (chosen - 1.4) / 0.9
        sure = ndtr(rng.normal(sure, self.confidence_noise) / np.hypot(1, self.confidence_noise))
        return pd.DataFrame(
            {
                "stimulus": stimulus,
                "response": evidence.argmax(axis=0) + 1,
                "confidence": np.minimum(sure * self.n_ratings, self.n_ratings - 1).astype(int) + 1,
                "rt": ((0.6 + 1 / (1 + chosen - unchosen)) * rng.lognormal(0, 0.15, len(stimulus))).round(3),
                "face": evidence[0],
                "house": evidence[1],
            }
        )

    def session(self, n_trials: int) -> pd.DataFrame:
        rng = np.random.default_rng([self.seed, 0])
        kind = rng.permutation(n_trials) % 4
        levels = np.array(list(D_PRIMES))[kind // 2]
        trials = self.respond(kind % 2 + 1, np.array(list(D_PRIMES.values()))[kind // 2], rng)
        return trials.assign(trial=np.arange(n_trials) + 1, difficulty=levels)

    def at(self, trial: PlannedTrial) -> dict[Any, Any]:
        """In a session of the real task, with the contrast sensitivity of the usual simulated observer."""
        d_prime = min(FaceObserver.d_prime(trial.level), 6)
        rng = np.random.default_rng([self.seed, zlib.crc32(trial.phase.encode()), trial.trial])
        return self.respond(np.array([trial.stimulus]), np.array([d_prime]), rng).to_dict("records")[0]

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        return (answer := self.at(trial))["response"], answer["rt"], answer["confidence"], 0


def implant(n_channels: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Electrodes, and their tuning [channel, face or house]. Only occipital and temporal ones have any."""
    lobes = np.array(list(_LOBES))[np.sort(np.arange(n_channels) % 4)]
    places = np.array([_LOBES[lobe] for lobe in lobes]) + rng.normal(0, (4, 9, 7), (n_channels, 3))
    electrodes = pd.DataFrame(places.round(1), columns=AXES).assign(lobe=lobes)
    electrodes.insert(0, "electrode", [f"G{n + 1}" for n in range(n_channels)])
    tuned = rng.uniform(0.4, 1.6, n_channels) * np.isin(lobes, ["occipital", "temporal"])
    return electrodes.assign(bad=""), np.eye(2)[np.arange(n_channels) % 2] * tuned[:, None]


def _burst(times: np.ndarray) -> np.ndarray:
    return np.exp(-(((times - PEAK) / WIDTH) ** 2) / 2) * (times > 0)


def simulate_features(
    patient: Patient,
    n_trials: int = 400,
    n_channels: int = 40,
    gain: float = 0.14,
    shared: float = 0.2,
    step: float = 0.05,
) -> Features:
    """Power without the voltage behind it, which is quicker. `shared` is the share of noise common to all channels."""
    trials, rng = patient.session(n_trials), np.random.default_rng([patient.seed, 1])
    times, (electrodes, tuning) = np.arange(-0.2, 1 + step / 2, step).round(3) + 0, implant(n_channels, rng)
    shape = (len(times), n_trials, n_channels)
    noise = np.sqrt(1 - shared) * rng.standard_normal(shape) + np.sqrt(shared) * rng.standard_normal((*shape[:2], 1))
    for now in range(1, len(times)):
        noise[now] = (kept := np.exp(-step / 0.1)) * noise[now - 1] + np.sqrt(1 - kept**2) * noise[now]
    values = noise + gain * _burst(times)[:, None, None] * (trials[["face", "house"]].to_numpy() @ tuning.T)
    trials = trials.drop(columns=["face", "house"])
    return Features(
        f"{patient.rule}-{patient.seed}",
        trials,
        values[..., None].astype(np.float32),
        times,
        electrodes,
        simulated=True,
    )


class Cortex:
    """A continuous signal in volts, made piece by piece: 1/f noise, mains hum, and a burst after each stimulus."""

    def __init__(self, n_channels: int = 32, rate: float = 500, seed: int = 0, gain: float = 0.09) -> None:
        if not (4 <= n_channels <= 512 and 300 <= rate <= 5000):
            raise InputError("Give 4 to 512 channels, and 300 to 5,000 samples a second.")
        self.rate, self.n_samples, self._gain, self._rng = rate, 0, gain, np.random.default_rng([seed, 1])
        self.electrodes, self._tuning = implant(n_channels, self._rng)
        self._hum = self._rng.uniform(0.2, 1, n_channels) * np.exp(2j * np.pi * self._rng.random(n_channels))
        self._slow = np.zeros((len(_CORNERS), n_channels + 1, 1))  # the last channel is shared by all
        self._band = butter(2, (70, 130), "bandpass", fs=rate, output="sos")
        self._fast = np.zeros((2, n_channels, 2))
        self._stimuli: list[tuple[float, np.ndarray]] = []

    def see(self, onset: float, face: float, house: float) -> None:
        """`onset` is in seconds from the first sample."""
        self._stimuli.append((onset, self._tuning @ (self._gain * np.array([face, house]) + 0.3)))

    def next(self, n: int) -> np.ndarray:
        """[channel, sample]."""
        times, (n_channels, _) = (self.n_samples + np.arange(n)) / self.rate, self._tuning.shape
        background = np.zeros((n_channels + 1, n))
        for state, corner in zip(self._slow, _CORNERS, strict=True):
            kept = np.exp(-2 * np.pi * corner / self.rate)
            part, state[:] = lfilter(
                [np.sqrt(1 - kept**2)], [1, -kept], self._rng.standard_normal(background.shape), zi=state
            )
            background += part
        gamma, self._fast = sosfilt(self._band, self._rng.standard_normal((n_channels, n)), zi=self._fast)
        log_amplitude = np.tile(0.1 * np.tanh(background[-1]), (n_channels, 1))
        for onset, drive in list(self._stimuli):
            if onset < times[0] - 1:
                self._stimuli.pop(0)
            elif onset < times[-1]:
                log_amplitude += np.outer(drive, _burst(times - onset))
        hum = (
            self._hum[:, None] * (np.exp(2j * np.pi * MAINS * times) + 0.4 * np.exp(4j * np.pi * MAINS * times))
        ).real
        gamma *= np.exp(log_amplitude) * 0.6 * np.sqrt(self.rate / 120)
        self.n_samples += n
        return (20e-6 * (background[:-1] + background[-1] + gamma + hum)).astype(np.float32)


def write_patients(
    folder: Path, rule: str, n_patients: int, n_trials: int, n_channels: int, rate: float, seed: int
) -> list[Path]:
    """Write a FIF file for each patient, with tables of trials and electrodes beside it, all of them or none.

    Args:
        folder: A new or empty one.
        rule: "congruent" or "balance", which their confidence follows.
        n_patients: How many to simulate.
        n_trials: For each patient.
        n_channels: For each patient.
        rate: Samples a second.
        seed: Of the trials and the signals.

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
    onsets = np.round((trials["rt"] + 1.25).shift(fill_value=2).cumsum().to_numpy() * rate) / rate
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
