"""An ensemble doing an experiment, with each instance as a participant."""

import hashlib
import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from .ensemble import Ensemble, Instance
from .files import load_checked, save_checked
from .gpu import device_named, explain_full_gpu
from .network import RTNet


@dataclass(frozen=True)
class Design:
    """Every image is shown in every condition, with fresh noise each time."""

    images: tuple[int, ...]
    noise: Mapping[str, float]  # by difficulty
    thresholds: Mapping[str, float]  # by instruction
    repeats: int = 2
    seed: int = 0


@explain_full_gpu()
def simulate_experiment(
    ensemble: Ensemble, design: Design, device: str = "cpu", parts: Path | None = None
) -> pd.DataFrame:
    """A row for each trial. Finished instances are kept in the folder `parts`, in case of an interruption."""
    where = device_named(device)
    tables = []
    key = hashlib.sha256(repr((ensemble.sha256, asdict(design), where.type)).encode()).hexdigest()[:16]
    levels = {
        "difficulty": design.noise,
        "instruction": design.thresholds,
        "repeat": range(design.repeats),
        "image": design.images,
    }
    trials = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    trials["stimulus"] = ensemble.pictures(trials["image"].to_numpy()).labels
    for n, instance in enumerate(
        tqdm(ensemble.instances, "Simulating", unit=" instances", delay=2, leave=False, disable=None)
    ):
        path = parts / f"{key}-{n}.safetensors" if parts else None
        decided = load_checked(path) if path else None
        if decided is None:
            decided = _decide(RTNet.load(instance, where), instance, ensemble, design)
            if path:
                save_checked(decided, path)
        columns = {
            "response": decided["choice"],
            "correct": decided["choice"] == trials["stimulus"],
            "steps": decided["steps"],
        }
        columns |= {
            f"{kind}_{k}": values for kind in ("evidence", "logits") for k, values in enumerate(decided[kind].T, 1)
        }
        tables.append(pd.concat([trials, pd.DataFrame(columns)], axis=1))
        tables[-1].insert(0, "participant", instance.path.stem)
    return pd.concat(tables, ignore_index=True).assign(simulated=True)


def _decide(network: RTNet, instance: Instance, ensemble: Ensemble, design: Design) -> dict[str, np.ndarray]:
    pixels = ensemble.pictures(np.tile(design.images, design.repeats)).images
    conditions = itertools.product(design.noise.values(), design.thresholds.values())
    decisions = [
        network.decide(
            pixels,
            noise,
            threshold,
            seed=int(np.random.SeedSequence([design.seed, instance.seed, n]).generate_state(1)[0]),
        )
        for n, (noise, threshold) in enumerate(conditions)
    ]
    return {
        name: np.concatenate([getattr(each, name) for each in decisions])
        for name in ("choice", "steps", "evidence", "logits")
    }
