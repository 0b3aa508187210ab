"""An ensemble doing an experiment, with each instance as a participant."""

import hashlib
import itertools
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from tqdm import tqdm

from ..core.advice import option
from ..core.errors import InputError
from ..core.settings import ValidatedSettings
from ..core.writing import write_file
from .ensemble import Ensemble
from .files import load_checked, save_checked
from .gpu import device_named, explain_full_gpu
from .instance import Instance
from .network import RTNet


class ExperimentDesign(ValidatedSettings):
    """Every image is shown in every condition, with fresh noise each time.

    Attributes:
        images: The pictures' numbers, from 1.
        noise: The noise level for each difficulty, in the units of the ensemble's recipe.
        thresholds: The threshold for each instruction.
        repeats: The number of times that each image is shown in each condition.
        seed: Fixes the noise and the samples.
    """

    images: tuple[int, ...] = Field(min_length=1)
    noise: Mapping[str, Annotated[float, Field(ge=0, le=100)]] = Field(min_length=1)
    thresholds: Mapping[str, Annotated[float, Field(gt=0, le=100)]] = Field(min_length=1)
    repeats: int = Field(default=2, ge=1)
    seed: int = Field(default=0, ge=0)


@explain_full_gpu()
def simulate_experiment(
    ensemble: Ensemble, design: ExperimentDesign, device: str = "cpu", parts: Path | None = None
) -> pd.DataFrame:
    """Have each instance do the experiment.

    Args:
        ensemble: The participants.
        design: What each is shown.
        device: "cpu" or "cuda".
        parts: A folder in which finished instances are kept, in case of an interruption.

    Returns:
        A row for each trial: its participant, condition, image, stimulus and response, the `steps` that it took,
        and each option's summed softmax output (`evidence_1` and so on) and summed logit (`logits_1` and so on).
    """
    torch_device = device_named(device)
    key = hashlib.sha256(repr((ensemble.sha256, design.model_dump(), torch_device.type)).encode()).hexdigest()[:16]
    levels = {
        "difficulty": design.noise,
        "instruction": design.thresholds,
        "repeat": range(design.repeats),
        "image": design.images,
    }
    trials = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    trials["stimulus"] = ensemble.pictures(trials["image"].to_numpy()).labels

    tables = []
    progress = tqdm(ensemble.instances, "Simulating", unit=" instances", delay=2, leave=False, disable=None)
    for number, instance in enumerate(progress):
        path = parts / f"{key}-{number}.safetensors" if parts else None
        decided = load_checked(path) if path else None
        if decided is None:
            decided = _decide(RTNet.load(instance, torch_device), instance, ensemble, design)
            if path:
                save_checked(decided, path)
        tables.append(_with_answers(trials, decided, participant=instance.path.stem))
    return pd.concat(tables, ignore_index=True).assign(simulated=True)


def write_experiment(
    ensemble: Ensemble,
    design: ExperimentDesign,
    out: Path,
    encode: Callable[[pd.DataFrame], bytes],
    device: str = "cpu",
) -> pd.DataFrame:
    """Write the trials of `simulate_experiment` to the new file `out`, as `encode` formats them, and return them.

    Finished instances are kept beside the file, so a second call goes on after an interruption.
    """
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file with {option('out')}.")
    parts = out.with_name(f".{out.name}.howsure-parts")
    trials = simulate_experiment(ensemble, design, device, parts)
    write_file(out, encode(trials))
    shutil.rmtree(parts, ignore_errors=True)
    return trials


def _decide(network: RTNet, instance: Instance, ensemble: Ensemble, design: ExperimentDesign) -> dict[str, np.ndarray]:
    """One instance's decisions, condition by condition."""
    pixels = ensemble.pictures(np.tile(design.images, design.repeats)).images
    conditions = itertools.product(design.noise.values(), design.thresholds.values())
    by_condition = []
    for condition, (noise, threshold) in enumerate(conditions):
        seeds = np.random.SeedSequence([design.seed, instance.seed, condition])
        seed = int(seeds.generate_state(1)[0])
        by_condition.append(network.decide(pixels, noise, threshold, seed=seed))
    names = ("choice", "steps", "evidence", "logits")
    return {name: np.concatenate([getattr(decisions, name) for decisions in by_condition]) for name in names}


def _with_answers(trials: pd.DataFrame, decided: dict[str, np.ndarray], participant: str) -> pd.DataFrame:
    columns = {
        "response": decided["choice"],
        "correct": decided["choice"] == trials["stimulus"],
        "steps": decided["steps"],
    }
    for kind in ("evidence", "logits"):
        for label, totals in enumerate(decided[kind].T, 1):
            columns[f"{kind}_{label}"] = totals
    table = pd.concat([trials, pd.DataFrame(columns)], axis=1)
    table.insert(0, "participant", participant)
    return table
