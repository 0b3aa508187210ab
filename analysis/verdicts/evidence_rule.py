"""Which evidence confidence rests on, from behaviour: the balance of the two channels, or the chosen one alone."""

from ..sdt.evidence_weight import EvidenceWeight
from .verdict import Verdict

QUESTION = "evidence_rule"
RULE_WEIGHTS = {"balance": 1.0, "congruent": 0.0}
MIDWAY = 0.5
FAR_BELOW = -0.5  # as far below the congruent rule as midway is above it

_IN_WORDS = {"balance": "the balance of evidence", "congruent": "decision-congruent evidence alone"}
# Behaviour shows a weight below 1 only as higher ratings at the easier levels, and that has another explanation.
_OR_KNOWS_THE_LEVEL = (
    "What this shows is that ratings rise with the stimulus's strength beyond the evidence for the choice. "
    "People who use the balance of evidence, and also raise their ratings when they can tell that a trial is easy, "
    "can give the same data."
)


def evidence_rule_verdict(estimate: EvidenceWeight) -> Verdict:
    """Decide between the two rules.

    A rule is rejected if its weight lies outside the 95% interval. The rule that remains is named only if the data
    also exclude the accounts that could pass for it, such as a weight midway between the rules.

    Args:
        estimate: The group's weight, from `evidence_weight`.

    Returns:
        The verdict on "evidence_rule", whose rules are "balance" and "congruent".
    """
    if estimate.reason:
        reason = f"The weight of the evidence against the choice cannot be estimated: {estimate.reason}."
        return Verdict(question=QUESTION, reason=reason, tied=tuple(RULE_WEIGHTS))

    people = "1 person" if estimate.n == 1 else f"{estimate.n} people"
    found = (
        f"The evidence against the choice has a weight of {estimate.weight:z.2f} in confidence "
        f"(95% interval {estimate.ci_low:z.2f} to {estimate.ci_high:z.2f}, {people}), "
        f"where 1 is {_IN_WORDS['balance']} and 0 is {_IN_WORDS['congruent']}."
    )
    remaining = tuple(rule for rule, weight in RULE_WEIGHTS.items() if estimate.ci_low <= weight <= estimate.ci_high)
    rejected = tuple(rule for rule in RULE_WEIGHTS if rule not in remaining)
    below_balance = estimate.ci_high < RULE_WEIGHTS["balance"]

    misfit = _sign_of_knowing_the_level(estimate) if below_balance else ""
    if misfit:
        reason = (
            f"{found} But {misfit}. People who allow for how easy a trial is show this, "
            "and get a low weight under either rule, so neither rule is named or rejected."
        )
        return Verdict(question=QUESTION, reason=reason, tied=tuple(RULE_WEIGHTS))

    winner = ""
    if not rejected:
        conclusion = "The data cannot tell the two rules apart."
    elif not remaining:
        conclusion = "Neither rule fits."
    else:
        rival = _rival_left(remaining[0], estimate)
        if rival:
            conclusion = (
                f"This rules out {_IN_WORDS[rejected[0]]}, but cannot tell {_IN_WORDS[remaining[0]]} from {rival}."
            )
        else:
            winner = remaining[0]
            conclusion = f"The ratings agree with {_IN_WORDS[winner]}, and not with {_IN_WORDS[rejected[0]]}."
    reason = f"{found} {conclusion}"
    if below_balance:
        reason += f" {_OR_KNOWS_THE_LEVEL}"
    return Verdict(question=QUESTION, reason=reason, winner=winner, tied=() if winner else remaining, rejected=rejected)


def _rival_left(rule: str, estimate: EvidenceWeight) -> str:
    """Another account that these data cannot tell from the one remaining rule, in words, or "" if there is none."""
    if estimate.ci_low <= MIDWAY <= estimate.ci_high:
        return "a weight midway between the rules"
    if estimate.ci_low <= FAR_BELOW:
        return "ratings that mostly follow the stimulus's strength"
    if rule == "congruent" and not estimate.posterior_excluded:
        return "the probability of being right, as judged by people who know how easy each trial is"
    return ""


def _sign_of_knowing_the_level(estimate: EvidenceWeight) -> str:
    """A clause on what speaks against two channels as the cause of a low weight, or "" if nothing does."""
    if estimate.scaled_by_level:
        return "the same evidence counts for more at the easier levels"
    if estimate.beats_one_channel and estimate.ci_low <= RULE_WEIGHTS["congruent"]:
        return "the ratings follow accuracy more closely than the chosen evidence alone could"
    return ""
