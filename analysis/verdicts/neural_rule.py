"""Whether confidence follows the balance of the neural evidence, or only the evidence for the choice.

The means of the evidence on confident trials propose a rule. Each rival explanation that we know of then gets its own
test, and if one survives, the rule is withheld and the reason names it. Finding no misfit is not enough, as a weak
signal shows none. docs/decoding-method.md has the reasoning.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from .verdict import Verdict

QUESTION = "neural_rule"
RULES = ("balance", "congruent")
MIN_PEOPLE = 5  # with fewer, trials are the unit, and the verdict speaks of these people only
# The levels of one-sided tests.
ALPHA = 0.025
SUPPORT_ALPHA = 0.05  # for a test that a wrong claim would have to pass together with others
MISFIT_ALPHA = 0.01  # for an effect that neither rule, or not the proposed one, predicts
# A rule is named only if halfway between the rules is rejected. Its two sides share 5%, and the balance rule gets the
# most, as its predictions lie twice as near to halfway's.
HALFWAY_ALPHA = {"balance": 0.04, "congruent": 0.01}
# Coding by opposition makes the congruent rule look like the balance rule. To get through, it must pass for separate
# coding at the first level, and give a coupling that confirms the rule at the second. The second takes so much signal
# that the covariance then usually shows the opposition.
OPPOSITION_ALPHA = 0.1
CONFIRMING_ALPHA = 0.01
# A session that is judged after every trial gets many chances. Dividing the levels by this makes up for them.
INTERIM_FACTOR = 25
# Reliability over the coupling's standard error. Below this, the coupling would often miss a general signal that
# makes the balance rule look like the congruent one.
MIN_RESOLUTION = 1.8

EFFECTS = {
    "stimulus": "face minus house evidence, on face trials less house trials",
    "balance": "high minus low confidence, the balance of evidence",
    "chosen": "high minus low confidence, evidence for the choice",
    "unchosen": "high minus low confidence, evidence against the choice",
    "sum": "high minus low confidence, the sum of both (0 under the balance rule)",
    "excess": "that sum, less what the congruent rule predicts",
    "halfway_excess": "that sum, less what a rule halfway between the two predicts",
    "trend": "high minus low confidence, the growth of other power on the stimulus's channels",
    "balance_at_equal_rt": "high minus low confidence at equal RT, the balance of evidence",
    "chosen_at_equal_rt": "high minus low confidence at equal RT, evidence for the choice",
    "coupling": "within a rating, the sum's slope on the balance (0 under the balance rule)",
    "coupling_excess": "that slope, less what the congruent rule predicts",
    "covariance": "covariance of face and house evidence (negative if they oppose each other)",
    "covariance_excess": "that covariance, less what opposition predicts",
    "reliability": "share of the pooled evidence's variance that is signal",
}
# These check what is in the recordings at hand, not what holds for other people, so trials are always their unit.
OVER_TRIALS = (
    "chosen",
    "unchosen",
    "halfway_excess",
    "balance_at_equal_rt",
    "chosen_at_equal_rt",
    "coupling",
    "coupling_excess",
    "covariance",
    "covariance_excess",
)


class GroupTest(NamedTuple):
    """The mean of one effect over participants, against 0."""

    effect: float
    error: float
    df: float  # infinite where trials are the unit
    error_over_trials: float

    @property
    def over_trials(self) -> "GroupTest":
        """The test of these participants' own mean. With few people it finds a misfit that the t test would miss."""
        return self._replace(error=self.error_over_trials, df=np.inf)

    @property
    def statistic(self) -> float:
        """t, or z where trials are the unit."""
        return self.effect / self.error if self.error > 0 else 0.0

    @property
    def p_above(self) -> float:
        """The one-sided p that the effect is above 0."""
        return float(stdtr(self.df, -self.statistic))

    @property
    def p_below(self) -> float:
        """The one-sided p that the effect is below 0."""
        return float(stdtr(self.df, self.statistic))


Tests = dict[str, GroupTest]


def group_tests(effects: pd.DataFrame) -> Tests:
    """Test each kind of effect, all on the same participants: those who have every one.

    Args:
        effects: The rows of `rules.csv`, with `participant`, `evidence`, `effect` and `error`.
    """
    tests = {}
    for name, rows in _complete(effects).groupby("evidence", sort=False):
        values = rows["effect"].to_numpy()
        n = len(values)
        error_over_trials = float(np.linalg.norm(rows["error"])) / n
        if n >= MIN_PEOPLE and name not in OVER_TRIALS:
            # A few people can agree by chance more closely than their trials' noise allows.
            error = max(values.std(ddof=1) / np.sqrt(n), error_over_trials)
            tests[name] = GroupTest(values.mean(), error, n - 1, error_over_trials)
        else:
            tests[name] = GroupTest(values.mean(), error_over_trials, np.inf, error_over_trials)
    return tests


def neural_rule(effects: pd.DataFrame | None, interim: bool = False) -> Verdict:
    """Say which rule confidence follows, or why none can be named.

    Args:
        effects: The rows of `rules.csv`, or None if nobody has enough choices and ratings.
        interim: Whether the session is still running, and will be judged again after its next trial.

    Returns:
        A verdict whose winner is "balance", "congruent" or empty. It rejects both if the truth lies between them.
    """
    n_people = 0 if effects is None else len(set(_complete(effects)["participant"]))
    if effects is None or n_people == 0:
        reason = "The rules of confidence were not compared, as that needs enough of both choices and both ratings."
        return Verdict(question=QUESTION, reason=reason, tied=RULES)

    tests = group_tests(effects)
    level_scale = 1 / INTERIM_FACTOR if interim else 1.0
    proposal = _proposal(tests, level_scale)
    doubt = (
        _missing_signal(tests, level_scale)
        or _general_power(tests, level_scale)
        or _DOUBTS[proposal](tests, level_scale)
    )
    if doubt:
        return Verdict(question=QUESTION, reason=f"No rule of confidence is named. {doubt}", tied=RULES)

    reason = f"{_FINDINGS[proposal]} {_scope(n_people)}"
    winner = proposal if proposal in RULES else ""
    rejected = tuple(rule for rule in RULES if rule != winner)
    return Verdict(question=QUESTION, reason=reason, winner=winner, rejected=rejected)


def outcome(verdict: Verdict) -> str:
    """The verdict in one word: balance, congruent, between or undecided."""
    if verdict.winner:
        return verdict.winner
    return "between" if verdict.rejected else "undecided"


def _complete(effects: pd.DataFrame) -> pd.DataFrame:
    incomplete = effects.loc[effects["effect"].isna(), "participant"]
    return effects.loc[~effects["participant"].isin(incomplete)]


def _scope(n_people: int) -> str:
    if n_people >= MIN_PEOPLE:
        return f"This rests on {n_people} participants."
    who = "this participant" if n_people == 1 else f"these {n_people} participants"
    return f"Trials are the unit, so this speaks of {who} only."


def _proposal(tests: Tests, level_scale: float) -> str:
    """What the means alone say. The balance rule makes the sum 0, and the congruent rule makes the excess 0 or more."""
    p_balance = tests["sum"].p_above
    p_congruent = tests["excess"].p_below
    if max(p_balance, p_congruent) < ALPHA:
        return "between"
    if min(p_balance, p_congruent) >= SUPPORT_ALPHA * level_scale:
        return "undecided"
    return "balance" if p_congruent < p_balance else "congruent"


# Each of the functions below returns a reason to withhold the verdict, or "" if it has none.


def _missing_signal(tests: Tests, level_scale: float) -> str:
    """Both rules need evidence in the recording, and confidence that rises with it."""
    if tests["stimulus"].p_above >= ALPHA * level_scale:
        return "The evidence does not tell the two stimuli apart reliably, so there is nothing for a rule to read."
    if tests["balance"].p_below < ALPHA * level_scale:
        return "Confidence falls as the evidence favours the choice more. Check the direction of the rating scale."
    if tests["balance"].p_above >= ALPHA * level_scale:
        return "The evidence does not favour the choice reliably more on confident trials, as both rules need."
    return ""


def _general_power(tests: Tests, level_scale: float) -> str:
    """General power must be of a kind that can be taken out, and the chosen evidence must rise without it."""
    if 2 * min(tests["trend"].p_above, tests["trend"].p_below) < ALPHA:
        return (
            "Other power on the stimulus's channels goes with confidence, and comes or goes during the trial. It "
            "cannot be taken out of the evidence, and could make either rule look like the other."
        )
    if tests["chosen"].p_above >= SUPPORT_ALPHA * level_scale:
        return "The evidence for the choice does not rise reliably with confidence, once general power is taken out."
    return ""


def _doubt_balance(tests: Tests, level_scale: float) -> str:
    if tests["covariance"].p_below < ALPHA:
        return _OPPOSITION
    if tests["balance_at_equal_rt"].p_above >= ALPHA * level_scale:
        return _FOLLOWS_RT
    if tests["sum"].over_trials.p_above < MISFIT_ALPHA:
        return _PARTLY_BOTH
    if tests["sum"].p_below < MISFIT_ALPHA:
        return (
            "Power on the stimulus's channels falls with confidence, which neither rule predicts and could hide either."
        )
    confirmed = tests["coupling_excess"].p_above < CONFIRMING_ALPHA * level_scale
    if not confirmed or tests["coupling"].p_below < MISFIT_ALPHA:
        return (
            "The means fit the balance rule, but trials with the same rating do not confirm it. The congruent rule "
            "would look the same if the response of the stimulus's channels were weaker on confident trials."
        )
    if tests["halfway_excess"].p_below >= HALFWAY_ALPHA["balance"] * level_scale:
        return _MAY_BE_HALFWAY.format(rule="balance")
    if tests["covariance_excess"].p_above >= OPPOSITION_ALPHA * level_scale:
        return (
            "The means fit the balance rule, but there is too little signal to show that the two kinds of evidence "
            "are recorded apart. Channels that carry only their difference would look the same under either rule. "
            "More trials or participants would tell."
        )
    return ""


def _doubt_congruent(tests: Tests, level_scale: float) -> str:
    if tests["chosen_at_equal_rt"].p_above >= ALPHA * level_scale:
        return _FOLLOWS_RT
    if tests["excess"].over_trials.p_below < MISFIT_ALPHA:
        return _PARTLY_BOTH
    if tests["halfway_excess"].p_above >= HALFWAY_ALPHA["congruent"] * level_scale:
        return _MAY_BE_HALFWAY.format(rule="congruent")
    # Power that rises with confidence cannot make the coupling negative. The predicted size is only as exact as power
    # is linear in the evidence, so it is not asked for once the sign has settled the matter.
    if tests["coupling"].p_below < SUPPORT_ALPHA * level_scale:
        return ""
    if tests["coupling_excess"].p_above < ALPHA:
        return (
            "The means fit the congruent rule, but trials with the same rating contradict it. The stimulus's channels "
            "may simply respond more on confident trials."
        )
    if tests["reliability"].effect < MIN_RESOLUTION * tests["coupling"].error:
        return (
            "The means fit the congruent rule, but there is too little signal to check it among trials with the same "
            "rating. The balance rule would look the same if the stimulus's channels responded more on confident "
            "trials. More trials or participants would tell."
        )
    return ""


def _doubt_between(tests: Tests, level_scale: float) -> str:
    if tests["covariance"].p_below < ALPHA:
        return _OPPOSITION
    if tests["chosen_at_equal_rt"].p_above >= ALPHA * level_scale:
        return _FOLLOWS_RT
    if max(tests["coupling"].p_below, tests["coupling_excess"].p_above) >= ALPHA * level_scale:
        return (
            "The means lie between the two rules, but trials with the same rating do not confirm it. Either rule "
            "would look the same if the response of the stimulus's channels changed with confidence."
        )
    return ""


def _doubt_undecided(tests: Tests, level_scale: float) -> str:
    return (
        "These data cannot tell whether confidence follows the balance of evidence or the decision-congruent "
        "evidence alone."
    )


_DOUBTS = {
    "balance": _doubt_balance,
    "congruent": _doubt_congruent,
    "between": _doubt_between,
    "undecided": _doubt_undecided,
}
_OPPOSITION = (
    "More evidence for one category goes with less for the other on these channels. They show the balance of "
    "evidence whichever rule confidence follows."
)
_MAY_BE_HALFWAY = (
    "The means fit the {rule} rule, but do not set it apart from a rule halfway between the two. More trials or "
    "participants would tell."
)
_PARTLY_BOTH = "Neither rule fits these participants' trials well, but the data do not establish a mixture either."
_FOLLOWS_RT = "At equal RT the evidence does not rise reliably with confidence, so the ratings may only follow RT."
_FINDINGS = {
    "balance": "These data favour the balance-of-evidence rule: confidence falls with the evidence against the "
    "choice, about as much as it rises with the evidence for it.",
    "congruent": "These data favour the decision-congruent rule: confidence rises with the evidence for the "
    "choice, and the evidence against it does not offset that.",
    "between": "These data favour neither rule alone: the evidence against the choice lowers confidence, "
    "but by less than the evidence for it raises it.",
}


def describe() -> dict[str, object]:
    """Return the fixed values of the tests, for `result.json`."""
    return {
        "min_people": MIN_PEOPLE,
        "alpha": ALPHA,
        "support_alpha": SUPPORT_ALPHA,
        "misfit_alpha": MISFIT_ALPHA,
        "halfway_alpha": HALFWAY_ALPHA,
        "opposition_alpha": OPPOSITION_ALPHA,
        "confirming_alpha": CONFIRMING_ALPHA,
        "interim_factor": INTERIM_FACTOR,
        "min_resolution": MIN_RESOLUTION,
        "over_trials": OVER_TRIALS,
    }
