"""Thresholding by QUEST+: one posterior over the psychometric function gives both levels."""

import numpy as np

from ..trials import DIFFICULTIES, Estimate, Protocol

MIN_TRIALS = 40  # a person who starts badly gets this long before a floor is declared
LEVEL_STEP, THRESHOLD_STEP = 0.02, 0.015  # log10 units
THRESHOLD_MARGIN = 0.5  # the grid reaches past the usable levels, so that a floor or a ceiling shows
THRESHOLD_PRIOR_SD = 0.5
SLOPES = np.geomspace(1, 7, 8)
LAPSE_PRIOR = {0.005: 0.3, 0.02: 0.35, 0.04: 0.25, 0.08: 0.1}
DRIFT_Z = 3.5


class Staircase:
    """Each trial goes where it tells most about the accuracy at the two levels.

    QUEST+'s own choice would spend trials on the slope and the lapse rate, far from where the levels lie.
    """

    def __init__(self, protocol: Protocol) -> None:
        from questplus import QuestPlus  # PsychoPy's QUEST+; slow to import

        self._settings, self._name = protocol.thresholding, protocol.level_name
        self._sign = 1 if protocol.facts.higher_is_easier else -1  # for QUEST+, higher must mean easier
        hardest, easiest = sorted(self._intensity(level) for level in (self._settings.lowest, self._settings.highest))
        self._intensities = np.linspace(hardest, easiest, round((easiest - hardest) / LEVEL_STEP) + 1)
        thresholds = np.arange(hardest - THRESHOLD_MARGIN, easiest + THRESHOLD_MARGIN, THRESHOLD_STEP)
        usable = np.clip(list(protocol.levels.values()), self._settings.lowest, self._settings.highest)
        guess = np.mean([self._intensity(level) for level in usable])
        self._quest = QuestPlus(
            stim_domain={"intensity": self._intensities},
            param_domain={
                "threshold": thresholds,
                "slope": SLOPES,
                "lower_asymptote": 1 / protocol.n_choices,
                "lapse_rate": list(LAPSE_PRIOR),
            },
            outcome_domain={"response": ["correct", "wrong"]},
            prior={
                "threshold": np.exp(-0.5 * ((thresholds - guess) / THRESHOLD_PRIOR_SD) ** 2),
                "lapse_rate": list(LAPSE_PRIOR.values()),
            },
            func="weibull",
            stim_scale="log10",
        )
        accuracy = self._quest.likelihoods.sel(response="correct").transpose("intensity", *self._quest.posterior.dims)
        self._accuracy = accuracy.to_numpy().reshape(len(self._intensities), -1)
        self._history: list[tuple[int, bool]] = []
        self._summarise()

    def next_trial(self) -> tuple[str, float]:
        """The level to show, after the name of the difficulty that lies nearer to it."""
        steps = {difficulty: self._step(level) for difficulty, level in self.estimate.levels.items()}
        # Beyond the two levels, a wrong guess at the function's shape would bias them.
        between = slice(steps["difficult"], steps["easy"] + 1)
        expected, gain = self._expected[between], 0
        for difficulty, deviation in self._deviations.items():
            # A trial cuts a variance by covariance² / its variance. The high power favours the less certain level.
            covariance = np.einsum("ip,p->i", self._accuracy[between], deviation)
            gain += self.estimate.sd[difficulty] ** 12 * covariance**2 / (expected * (1 - expected))
        step = between.start + int(np.argmax(gain))
        return min(steps, key=lambda difficulty: abs(steps[difficulty] - step)), self._level(self._intensities[step])

    def update(self, level: float, correct: bool) -> None:
        self._history.append((step := self._step(level), correct))
        outcome = {"response": "correct" if correct else "wrong"}
        self._quest.update(stim={"intensity": self._intensities[step]}, outcome=outcome)
        self._summarise()

    @property
    def n_trials(self) -> int:
        return len(self._history)

    @property
    def finished(self) -> bool:
        precise = self.n_trials >= MIN_TRIALS and max(self.estimate.sd.values()) <= self._settings.precision
        return precise or self.n_trials >= self._settings.max_trials

    @property
    def problem(self) -> str:
        """Why the levels should not be used without a second thought, or "" if nothing stands against them."""
        settings, (worst, best) = self._settings, self._expected[[0, -1]]
        if best < settings.easy:
            return f"Floor: even the easiest {self._name} level gives only {best:.0%} correct, not {settings.easy:.0%}."
        if worst > settings.difficult:
            return (
                f"Ceiling: even the hardest {self._name} level gives {worst:.0%} correct, not {settings.difficult:.0%}."
            )
        if (sd := max(self.estimate.sd.values())) > settings.tolerance:
            return f"Not converged: after {self.n_trials} trials, accuracy is known only to {100 * sd:.1f} points (SD)."
        if abs(drift := self._drift()) > DRIFT_Z:
            return f"Not converged: performance {'rose' if drift > 0 else 'fell'} during the run."
        return ""

    def _drift(self) -> float:
        """As a z score, how much better the second half went than the first, given the levels shown."""
        steps, correct = np.array(self._history).T
        expected = self._expected[steps]
        half = np.where(np.arange(len(steps)) < len(steps) / 2, -1, 1)
        return float(half @ (correct - expected) / np.sqrt(expected @ (1 - expected)))

    def _summarise(self) -> None:
        posterior = self._quest.posterior.to_numpy().ravel()
        # einsum, as BLAS threads would go on spinning into the next trial.
        self._expected = np.einsum("ip,p->i", self._accuracy, posterior)
        steps, levels, sd = np.arange(len(self._intensities)), {}, {}
        self._deviations: dict[str, np.ndarray] = {}
        for difficulty in DIFFICULTIES:
            place = float(np.interp(getattr(self._settings, difficulty), self._expected, steps))
            levels[difficulty] = self._level(float(np.interp(place, steps, self._intensities)))
            below = min(int(place), steps[-2])
            accuracy = self._accuracy[below] + (place - below) * (self._accuracy[below + 1] - self._accuracy[below])
            deviation = accuracy - (accuracy * posterior).sum()
            self._deviations[difficulty] = deviation * posterior
            sd[difficulty] = round(float(np.sqrt((deviation**2 * posterior).sum())), 5)
        self.estimate = Estimate(levels=levels, sd=sd)

    def _intensity(self, level: float) -> float:
        return self._sign * float(np.log10(level))

    def _level(self, intensity: float) -> float:
        return float(f"{10 ** (self._sign * intensity):.4g}")

    def _step(self, level: float) -> int:
        return int(np.abs(self._intensities - self._intensity(level)).argmin())
