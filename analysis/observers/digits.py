"""A simulated participant in the digit task: RTNet with known settings and one confidence strategy."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from ...model import Ensemble, simulate_bank
from ...model.network import RTNet
from ...stimuli import task_digits
from ...trials import N_DIGITS, PlannedTrial
from ...trials.records import PHASES
from ..strategies import STRATEGIES, Options, Readout
from .traits import SEEDS, Traits, usual_sample

RUNS = 16


class DigitObserver:
    """Its evidence is simulated afresh: none of it comes from the bank that a fit uses.

    Args:
        traits: Who is simulated.
        planned: The session's practice and main trials.
        seed: Of its answers.

    Attributes:
        truth: Its traits and its criteria, for the journal's header.
    """

    def __init__(self, traits: Traits, planned: Sequence[PlannedTrial], seed: int) -> None:
        self._traits = traits
        self._planned = planned
        self._seed = seed
        self._answers: dict[PlannedTrial, tuple[int, float, int, float]] = {}
        self._threads = ThreadpoolController()
        trials = pd.DataFrame([vars(trial) for trial in planned])
        ensemble = Ensemble.load()
        self._networks = [RTNet.load(instance) for instance in ensemble.instances]
        runs, self._moments, self._condition_shares = usual_sample(ensemble, trials, traits, RUNS, seed, simulate_bank)
        self._usual = runs.readout
        self._criteria = traits.criteria_for(STRATEGIES[traits.strategy](self._usual))
        self.truth: dict[str, Any] = asdict(traits)
        self.truth |= {"criteria": self._criteria.tolist(), "ensemble_sha256": ensemble.sha256}

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        """A trial's response, its RT in seconds, its rating, and the rating's RT."""
        if trial not in self._answers:
            # Once a level is known, all its trials are simulated together, which is many times faster.
            batch = [
                other.model_copy(update={"noise_level": trial.noise_level})
                for other in self._planned
                if other.phase == trial.phase and other.difficulty == trial.difficulty
            ]
            if not batch:  # thresholding trials are not planned ahead
                batch = [trial]
            with self._threads.limit(limits=1):  # on so few trials, threads only wait for each other
                answers = self.respond(batch)[["response", "rt", "confidence", "confidence_rt"]]
            self._answers.update(zip(batch, answers.itertuples(index=False, name=None), strict=True))
        return self._answers[trial]

    def respond(self, planned: Sequence[PlannedTrial]) -> pd.DataFrame:
        """A row for each trial, with its `response`, `rt`, `confidence` and `confidence_rt`."""
        traits = self._traits
        trials = pd.DataFrame([vars(trial) for trial in planned])
        n_trials = len(trials)
        rng = np.random.default_rng([SEEDS, self._seed, PHASES.index(planned[0].phase), planned[0].trial])
        choice, n_steps, evidence = self._decide(trials, rng)
        rating = 1 + np.searchsorted(self._criteria, self._confidence(evidence, choice), "right")

        lapsed = rng.random(n_trials) < traits.lapse
        random_response = rng.integers(N_DIGITS, size=n_trials) + 1
        rt = traits.non_decision_time * rng.lognormal(0, 0.1, n_trials) + traits.step_time * n_steps
        random_rating = rng.integers(len(traits.rating_shares), size=n_trials) + 1
        return trials.assign(
            response=np.where(lapsed, random_response, choice),
            rt=rt,
            confidence=np.where(lapsed, random_rating, rating),
            confidence_rt=traits.non_decision_time * rng.lognormal(0, 0.25, n_trials),
        )

    def _decide(self, trials: pd.DataFrame, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Show each trial to a random instance. Returns choice[trial], steps[trial], evidence[digit, trial]."""
        traits = self._traits
        choice = np.zeros(len(trials), int)
        n_steps = np.zeros(len(trials))
        evidence = np.zeros((N_DIGITS, len(trials)), np.float32)
        instance = rng.integers(len(self._networks), size=len(trials))
        images = task_digits(trials["image"]).images
        noise = trials["noise_level"].map(traits.noise_at).to_numpy()
        instruction, instruction_names = trials["instruction"].factorize()
        thresholds = [traits.thresholds[name] for name in instruction_names]
        for rows in trials.groupby(instance).indices.values():
            network = self._networks[instance[rows[0]]]
            decided = network.decide_at(images[rows], noise[rows], thresholds, seed=int(rng.integers(SEEDS)))
            # The network has decided at every threshold, [threshold, trial], and each trial takes its instruction's.
            at_own_threshold = (instruction[rows], np.arange(len(rows)))
            summed = decided.logits if traits.evidence == "logits" else decided.evidence
            choice[rows] = decided.choice[at_own_threshold]
            n_steps[rows] = decided.steps[at_own_threshold]
            evidence[:, rows] = summed[at_own_threshold].T
        return choice, n_steps, evidence

    def _confidence(self, evidence: np.ndarray, choice: np.ndarray) -> np.ndarray:
        """The strategy's value for each trial, from evidence[digit, trial].

        Some strategies scale their values by all the trials. Joined to the usual ones with no weight, new trials come
        out on the scale of the criteria.
        """

        def joined(usual: Options, values: np.ndarray) -> Options:
            new = Options.split(values, choice)
            return Options(np.hstack([new.chosen, usual.chosen]), np.hstack([new.others, usual.others]))

        log_posterior = self._moments.log_posterior(evidence, self._condition_shares)
        readout = Readout(
            joined(self._usual.evidence, evidence),
            joined(self._usual.log_posterior, log_posterior),
            np.concatenate([np.zeros(len(choice)), self._usual.weight]),
        )
        return STRATEGIES[self._traits.strategy](readout)[: len(choice)]
