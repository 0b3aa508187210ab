"""What the individual fits declare about themselves."""

from typing import Any

from ..rtnet.noisy_ratings import describe_noisy_ratings
from . import choice_fit, choices, decisions, evidence, group, pooled, readouts, totals, variant


def describe_individual() -> dict[str, Any]:
    """Return every prior and constant of the model that can change a ranking, as plain data for `result.json`.

    Priors are normal. A noise position is a share of the bank's number of noise levels.
    """
    return {
        "evidence": {"floor": evidence.FLOOR, "gain": variant.GAIN, "plain_gain": variant.PLAIN_GAIN},
        "group_priors": {
            "mixing": _normal(0, pooled.MIXING_SD),
            "image_weights": _normal(0, pooled.IMAGE_WEIGHT_SD),
            "confusion": _normal(0, pooled.CONFUSION_SD),
            "bias": _normal(0, pooled.POOLED_BIAS_SD),
            "lapse_logit": _normal(pooled.LAPSE_LOGIT, pooled.LAPSE_SD),
            "noise_position": _normal(pooled.NOISE_POSITION, pooled.POOLED_NOISE_POSITION_SD),
        },
        "person_priors": {
            "noise_position": _normal("the group's", choice_fit.NOISE_POSITION_SD),
            "bias": _normal("the group's", pooled.BIAS_SD),
            "lapse_logit": _normal(pooled.LAPSE_LOGIT, pooled.LAPSE_SD),
            "log_threshold_ratio": _normal(choice_fit.LOG_THRESHOLD_RATIO, choice_fit.LOG_THRESHOLD_RATIO_SD),
            "log_non_decision_time_over_median_rt": _normal(choice_fit.LOG_NON_DECISION_SHARE, choice_fit.TIMING_SD),
            "log_step_time_over_median_rt": _normal(choice_fit.LOG_STEP_SHARE, choice_fit.TIMING_SD),
            "log_rt_scatter": _normal(choice_fit.LOG_RT_SCATTER, choice_fit.TIMING_SD),
        },
        "thresholds": {
            "geometric_mean": group.THRESHOLD,
            "geometric_mean_for_totals": totals.MEAN_THRESHOLD,
            "max_log_ratio": choice_fit.MAX_LOG_THRESHOLD_RATIO,
        },
        "rt": {
            "t_df": choices.RT_DF,
            "lapse_scatter": choices.LAPSE_RT_SCATTER,
            "key_prior_trials": group.KEY_PRIOR,
            "key_max_log_deviation": group.MAX_LOG_RT_DEVIATION,
        },
        "draws": {
            "per_trial": decisions.N_DRAWS,
            "prior_draws": decisions.PRIOR_DRAWS,
            "near_miss_weight": totals.NEAR_MISS_WEIGHT,
            "near_miss_decay": totals.NEAR_MISS_DECAY,
        },
        "ratings": describe_noisy_ratings(),
        "readouts": {
            "people_tried": readouts.PEOPLE_TRIED,
            "about_equal": readouts.ABOUT_EQUAL,
            "hopeless": readouts.HOPELESS,
        },
    }


def _normal(mean: float | str, sd: float) -> dict[str, float | str]:
    return {"mean": mean, "sd": sd}
