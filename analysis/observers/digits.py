"""A simulated participant in the digit task: RTNet with known settings and one confidence strategy."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from ...model import Ensemble
from ...model.network import RTNet
from ...model.simulation import simulate_bank
from ...stimuli import task_digits
from ...trials import N_DIGITS, PlannedTrial
from ...trials.records import PHASES
from ..strategies import STRATEGIES
from ..strategies.rules import Options, Readout
from .traits import SEEDS, Traits, usual_sample

RUNS = 16  # of each image, on which the criteria are placed
# The SD of the noise in log RT. With much less, the RT would give away nearly all that the rating says about accuracy,
# which people's RTs do not.
RT_SCATTER = 0.15


class DigitObserver:
    """Its evidence is simulated afresh: none of it comes from the bank that a fit uses."""

    def __init__(self, traits: Traits, planned: Sequence[PlannedTrial], seed: int) -> None:
        self._traits, self._planned, self._seed = traits, planned, seed
        self._answers: dict[PlannedTrial, tuple[int, float, int, float]] = {}
        self._threads = ThreadpoolController()
        trials = pd.DataFrame([vars(trial) for trial in planned])
        ensemble = Ensemble.load()
        self._networks = [RTNet.load(instance) for instance in ensemble.instances]
        sample, self._moments, self._mixture = usual_sample(ensemble, trials, traits, RUNS, seed, simulate_bank)
        self._usual = sample.readout
        values = STRATEGIES[traits.strategy](self._usual)
        self._criteria = np.quantile(values, np.cumsum(traits.rating_shares)[:-1])
        self.truth: dict[str, Any] = asdict(traits)
        self.truth |= {"criteria": self._criteria.tolist(), "ensemble_sha256": ensemble.sha256}

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        if trial not in self._answers:
            # Once a level is known, all its trials are simulated together, which is many times faster.
            alike = (t for t in self._planned if (t.phase, t.difficulty) == (trial.phase, trial.difficulty))
            batch = [t.model_copy(update={"noise_level": trial.noise_level}) for t in alike] or [trial]
            with self._threads.limit(limits=1):  # on so few trials, threads only wait for each other
                answers = self.respond(batch)[["response", "rt", "confidence", "confidence_rt"]]
            self._answers.update(zip(batch, answers.itertuples(index=False, name=None), strict=True))
        return self._answers[trial]

    def respond(self, planned: Sequence[PlannedTrial]) -> pd.DataFrame:
        """The trials with their answers."""
        traits, trials, n = self._traits, pd.DataFrame([vars(trial) for trial in planned]), len(planned)
        rng = np.random.default_rng([SEEDS, self._seed, PHASES.index(planned[0].phase), planned[0].trial])
        choice, steps, evidence = np.zeros(n, int), np.zeros(n), np.zeros((N_DIGITS, n), np.float32)
        instance = rng.integers(len(self._networks), size=n)
        images, noise = task_digits(trials["image"]).images, trials["noise_level"].map(traits.noise_at).to_numpy()
        instruction, names = trials["instruction"].factorize()
        thresholds = [traits.thresholds[name] for name in names]
        for rows in trials.groupby(instance).indices.values():
            network, seed = self._networks[instance[rows[0]]], int(rng.integers(SEEDS))
            decided = network.decide_at(images[rows], noise[rows], thresholds, seed=seed)
            own = instruction[rows], np.arange(len(rows))
            choice[rows], steps[rows] = decided.choice[own], decided.steps[own]
            evidence[:, rows] = {"softmax": decided.evidence, "logits": decided.logits}[traits.evidence][own].T
        rating = 1 + np.searchsorted(self._criteria, self._confidence(evidence, choice), "right")
        lapsed = rng.random(n) < traits.lapse
        return trials.assign(
            response=np.where(lapsed, rng.integers(N_DIGITS, size=n) + 1, choice),
            rt=(traits.non_decision_time + traits.step_time * steps) * rng.lognormal(0, RT_SCATTER, n),
            confidence=np.where(lapsed, rng.integers(len(traits.rating_shares), size=n) + 1, rating),
            confidence_rt=traits.non_decision_time * rng.lognormal(0, 0.25, n),
        )

    def _confidence(self, evidence: np.ndarray, choice: np.ndarray) -> np.ndarray:
        """Joined to the usual trials with no weight, new ones come out on the scale of the criteria."""

        def joined(usual: Options, values: np.ndarray) -> Options:
            new = Options.split(values, choice)
            return Options(np.hstack([new.chosen, usual.chosen]), np.hstack([new.others, usual.others]))

        readout = Readout(
            joined(self._usual.evidence, evidence),
            joined(self._usual.log_posterior, self._moments.log_posterior(evidence, self._mixture)),
            np.r_[np.zeros(len(choice)), self._usual.weight],
        )
        return STRATEGIES[self._traits.strategy](readout)[: len(choice)]
