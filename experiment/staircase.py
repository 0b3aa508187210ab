"""Thresholding by QUEST+: one posterior over the psychometric function gives both levels."""

import numpy as np

from ..trials import DIFFICULTIES, Estimate, Protocol

MIN_TRIALS = 40  # a person who starts badly gets this long before a floor is declared
LEVEL_STEP = 0.02  # in log10 units, as are the next three
THRESHOLD_STEP = 0.015
THRESHOLD_MARGIN = 0.5  # the grid reaches past the usable levels, so that a floor or a ceiling shows
THRESHOLD_PRIOR_SD = 0.5
SLOPES = np.geomspace(1, 7, 8)
LAPSE_PRIOR = {0.005: 0.3, 0.02: 0.35, 0.04: 0.25, 0.08: 0.1}
DRIFT_Z = 3.5


class Staircase:
    """Each trial goes where it tells most about the accuracy at the two levels.

    QUEST+'s own choice would spend trials on the slope and the lapse rate, far from where the levels lie.

    An intensity x is the log10 of a level, negated where a higher level is harder. The model is a Weibull function,
    P(correct) = 1 - lapse - (1 - chance - lapse) * exp(-10 ** (slope * (x - threshold))). A hypothesis is one
    threshold, slope and lapse rate, and a step is one of the intensities that can be shown, from the hardest.

    Attributes:
        estimate: The levels that are expected to give the two accuracies aimed for, and the SD of each accuracy.
    """

    def __init__(self, protocol: Protocol) -> None:
        from questplus import QuestPlus  # PsychoPy's QUEST+; slow to import

        settings = protocol.thresholding
        self._settings = settings
        self._level_name = protocol.level_name
        self._sign = 1 if protocol.facts.higher_is_easier else -1  # for QUEST+, higher must mean easier
        hardest, easiest = sorted(self._intensity(level) for level in (settings.lowest, settings.highest))
        n_steps = round((easiest - hardest) / LEVEL_STEP) + 1
        self._intensities = np.linspace(hardest, easiest, n_steps)
        thresholds = np.arange(hardest - THRESHOLD_MARGIN, easiest + THRESHOLD_MARGIN, THRESHOLD_STEP)
        # The prior on the threshold is normal, around the levels of practice.
        practice_levels = np.clip(list(protocol.levels.values()), settings.lowest, settings.highest)
        prior_mean = np.mean([self._intensity(level) for level in practice_levels])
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
                "threshold": np.exp(-0.5 * ((thresholds - prior_mean) / THRESHOLD_PRIOR_SD) ** 2),
                "lapse_rate": list(LAPSE_PRIOR.values()),
            },
            func="weibull",
            stim_scale="log10",
        )
        accuracy = self._quest.likelihoods.sel(response="correct").transpose("intensity", *self._quest.posterior.dims)
        self._accuracy = accuracy.to_numpy().reshape(n_steps, -1)  # [step, hypothesis]
        self._history: list[tuple[int, bool]] = []  # each trial's step, and whether it was correct
        self._summarise()

    def next_trial(self) -> tuple[str, float]:
        """The name of the difficulty that lies nearer to the level to show, and that level."""
        steps = {difficulty: self._step(level) for difficulty, level in self.estimate.levels.items()}
        # Beyond the two levels, a wrong guess at the function's shape would bias them.
        between = slice(steps["difficult"], steps["easy"] + 1)
        expected = self._expected[between]
        outcome_variance = expected * (1 - expected)
        gain = np.zeros_like(expected)
        for difficulty, deviation in self._weighted_deviations.items():
            # A trial cuts the variance of a level's accuracy by covariance² / the variance of the trial's outcome.
            covariance = np.einsum("sh,h->s", self._accuracy[between], deviation)
            priority = self.estimate.sd[difficulty] ** 12  # the high power favours the less certain level
            gain += priority * covariance**2 / outcome_variance
        best_step = between.start + int(np.argmax(gain))
        nearer = min(steps, key=lambda difficulty: abs(steps[difficulty] - best_step))
        return nearer, self._level(self._intensities[best_step])

    def update(self, level: float, correct: bool) -> None:
        """Take the outcome of a trial at this level."""
        step = self._step(level)
        self._history.append((step, correct))
        outcome = {"response": "correct" if correct else "wrong"}
        self._quest.update(stim={"intensity": self._intensities[step]}, outcome=outcome)
        self._summarise()

    @property
    def n_trials(self) -> int:
        return len(self._history)

    @property
    def finished(self) -> bool:
        """Whether both accuracies are known well enough, or the trials have run out."""
        precise = self.n_trials >= MIN_TRIALS and max(self.estimate.sd.values()) <= self._settings.precision
        return precise or self.n_trials >= self._settings.max_trials

    @property
    def problem(self) -> str:
        """Why the levels should not be used without a second thought, or "" if nothing stands against them."""
        settings = self._settings
        name = self._level_name
        at_hardest = self._expected[0]
        at_easiest = self._expected[-1]
        if at_easiest < settings.easy:
            return f"Floor: even the easiest {name} level gives only {at_easiest:.0%} correct, not {settings.easy:.0%}."
        if at_hardest > settings.difficult:
            aim = settings.difficult
            return f"Ceiling: even the hardest {name} level gives {at_hardest:.0%} correct, not {aim:.0%}."
        sd = max(self.estimate.sd.values())
        if sd > settings.tolerance:
            return f"Not converged: after {self.n_trials} trials, accuracy is known only to {100 * sd:.1f} points (SD)."
        drift = self._drift()
        if abs(drift) > DRIFT_Z:
            return f"Not converged: performance {'rose' if drift > 0 else 'fell'} during the run."
        return ""

    def _drift(self) -> float:
        """As a z score, how much better the second half went than the first, given the levels shown.

        z = sum(half * (correct - p)) / sqrt(sum(p * (1 - p))), where p is a trial's expected accuracy and half is -1
        in the first half and +1 in the second.
        """
        steps, correct = np.array(self._history).T
        expected = self._expected[steps]
        half = np.where(np.arange(len(steps)) < len(steps) / 2, -1, 1)
        return float(half @ (correct - expected) / np.sqrt(expected @ (1 - expected)))

    def _summarise(self) -> None:
        """From the posterior, find the expected accuracy at each step, and the estimate."""
        posterior = self._quest.posterior.to_numpy().ravel()  # [hypothesis]
        # einsum, as BLAS threads would go on spinning into the next trial.
        self._expected = np.einsum("sh,h->s", self._accuracy, posterior)
        self._weighted_deviations: dict[str, np.ndarray] = {}
        steps = np.arange(len(self._intensities))
        levels = {}
        sd = {}
        for difficulty in DIFFICULTIES:
            aim = getattr(self._settings, difficulty)
            place = float(np.interp(aim, self._expected, steps))  # in steps, and so mostly between two
            levels[difficulty] = self._level(float(np.interp(place, steps, self._intensities)))
            below = min(int(place), steps[-2])
            rise = self._accuracy[below + 1] - self._accuracy[below]
            accuracy = self._accuracy[below] + (place - below) * rise  # at that level, under each hypothesis
            deviation = accuracy - (accuracy * posterior).sum()
            self._weighted_deviations[difficulty] = deviation * posterior
            variance = (deviation**2 * posterior).sum()
            sd[difficulty] = round(float(np.sqrt(variance)), 5)
        self.estimate = Estimate(levels=levels, sd=sd)

    def _intensity(self, level: float) -> float:
        return self._sign * float(np.log10(level))

    def _level(self, intensity: float) -> float:
        """The level at an intensity, to four significant digits."""
        return float(f"{10 ** (self._sign * intensity):.4g}")

    def _step(self, level: float) -> int:
        """The step that lies nearest to a level."""
        return int(np.abs(self._intensities - self._intensity(level)).argmin())
