"""A methods paragraph for a paper, from the settings that a result was really made with."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..inputs.settings import family_of
from ..stats.groups import HIERARCHICAL
from ..stats.sample import REVERSED
from ..verdicts.models import MIN_GAP_CLOSED, MIN_LEAD
from .result import Result

_RULES = {
    "ids": "{} named by ID",
    "min_trials": "fewer than {:g} trials",
    "min_accuracy": "accuracy below {:g}",
    "max_accuracy": "accuracy above {:g}",
    "min_mean_confidence": "mean confidence below {:g}",
    "max_mean_confidence": "mean confidence above {:g}",
    "max_same_rating": "one rating on over {:.0%} of trials",
    "max_same_response": "one response on over {:.0%} of trials",
    "faster_under_speed": "slower under the speed instruction",
    "min_rt": "RTs under {:g} s",
    "max_rt": "RTs over {:g} s",
    "rt_sd": "RTs over {:g} SDs from their condition's mean",
    "rt_iqr": "RTs over {:g} interquartile ranges outside their condition's quartiles",
}


def methods(result: Result) -> str:
    return " ".join([*_sample(result), *_task(result.provenance), *_measures(result), *_models(result)])


def _either(values: Iterable[object]) -> str:
    """Sessions may differ in a setting."""
    return " or ".join(dict.fromkeys(f"{value:g}" if isinstance(value, float) else str(value) for value in values))


def _sample(result: Result) -> Iterator[str]:
    people, provenance = result.participants, result.provenance
    kept, kind = people[people["included"]], "simulated participant" if provenance["simulated"] else "participant"
    n, n_trials = kept["participant"].nunique(), kept["n_trials"].sum()
    version = provenance["software"]["howsure"]
    yield f"We analysed {n_trials:,} trials of {n:,} {kind}{'s' * (n != 1)}, using howsure {version}."
    if rules := provenance["exclusion_rules"]:
        given = rules["participants"] | rules["trials"] | {"ids": len(rules["participants"]["ids"])}
        used = [_RULES[name].format(value) for name, value in given.items() if value]
        assert result.exclusions is not None
        dropped = result.exclusions.loc[result.exclusions["excluded"] == "trials", "n_trials"].sum()
        yield (
            f"Exclusion rules ({'; '.join(used) or 'none'}) had left out {len(provenance['excluded']):,} of "
            f"{people['participant'].nunique():,} participants, and {dropped:,} trials of the others."
        )
    if unfitted := result.unfitted:
        yield f"No model was fitted to {len(unfitted):,} whose data could not support one."


def _task(provenance: dict[str, Any]) -> Iterator[str]:
    sessions = [source for source in provenance["inputs"] if "protocol" in source]
    if not sessions or len(sessions) < len(provenance["inputs"]):
        return
    protocols = [session["protocol"] for session in sessions]
    yield (
        f"Each trial showed {sessions[0]['shown']} (images: {_either(s['image_set'] for s in sessions)}) for "
        f"{_either(1000.0 * p['timing']['stimulus'] for p in protocols)} ms, after "
        f"{_either('{:g}-{:g}'.format(*p['timing']['fixation']) for p in protocols)} s of fixation. Confidence was "
        f"rated on {_either(scale['n_ratings'] for scale in provenance['scales'].values())} points."
    )
    stress = _either(" and ".join(p["design"]["instructions"]) for p in protocols)
    yield f"Blocks of {_either(p['design']['block_length'] for p in protocols)} trials stressed {stress}."
    aims = [p["thresholding"] for p in protocols if p["thresholding"]["enabled"]]
    if aims:
        targets = _either(f"{aim['easy']:.0%} and {aim['difficult']:.0%}" for aim in aims)
        whose = "Each participant's" if len(aims) == len(protocols) else "Some participants'"
        yield f"{whose} two levels of difficulty were set by a Bayesian staircase, aiming for {targets} correct."
    else:
        yield "The two levels of difficulty were fixed by the protocol."


def _measures(result: Result) -> Iterator[str]:
    settings = result.provenance["settings"]
    measures = set(result.group["measure"])
    if result.n_levels > 1:
        yield "Every measure of sensitivity and metacognition was estimated within levels of difficulty."
    if "meta_d" in measures or result.participants["meta_d"].notna().any():
        how = "after adding 1/(2K) to each count for K ratings"
        if result.n_levels > 1:
            how = (
                "with one M-ratio over a person's levels, each of which had its own d' and criteria, after spreading "
                "two trials evenly over their counts"
            )
        yield f"Meta-d' was fitted by maximum likelihood with equal variances (Maniscalco & Lau 2012), {how}."
    if (result.group.loc[result.group["measure"] == "m_ratio", "n"] > 1).any():
        yield (
            "A group's M-ratio is its mean meta-d' over its mean d', with a standard error by the delta method. For "
            "that ratio, each person's counts were padded by half as much."
        )
    if HIERARCHICAL in measures:
        yield "The hierarchical M-ratio is the posterior median of the mean of a normal distribution over people."
    people = result.participants
    for reason, rows in people[people["left_out_because"] != ""].groupby("left_out_because"):
        why = "whose confidence ran against their accuracy" if reason == REVERSED else f"({reason})"
        yield f"Group means and tests left out {rows['participant'].nunique():,} {why}."
    if settings["by"]:
        yield (
            f"Each level of {' by '.join(settings['by'])} was analysed apart. Levels were compared by t tests, paired "
            "as far as they had the same people, with Holm's correction."
        )


def _models(result: Result) -> Iterator[str]:
    if result.comparison is None:
        return
    settings, rtnet = result.provenance["settings"], result.provenance["rtnet"]
    if rtnet:
        summed = "logits" if settings["evidence"] == "logits" else "softmax outputs"
        instances = f"{rtnet['n_instances']} {rtnet['architecture']} instances"
        yield f"RTNet (Rafiei et al. 2024) had {instances}, and summed its {summed}."
        if fixed := settings["thresholds"]:
            yield f"Its thresholds were fixed at {fixed['speed']:g} for speed and {fixed['accuracy']:g} for accuracy."
    readout = "" if result.shared is None else _either(result.shared["readout"])
    padded = (
        f"a lapse probability of {settings['sdt_lapse']:g}" if settings["sdt_lapse"] else "1/(2K) added to each count"
    )
    how = {
        "individual": f"trial by trial, with RTNet fitted to each person under weak priors and the {readout} read-out",
        "strategies": "as by Shekhar et al. (2025), with RTNet matched to the group's accuracy, criteria for each "
        f"person, and a lapse probability of {settings['lapse']:g}",
        "sdt": f"to each person by maximum likelihood, with {padded}",
        "nchoice": f"to each person by maximum likelihood, with a lapse probability of {settings['lapse']:g}",
    }
    for family in result.comparison["family"].unique():
        names = [name.rpartition(":")[2] for name in settings["models"] if family_of(name) == family]
        yield f"We fitted {', '.join(names)} {how[family]}."
    if held := settings["held_out"]:
        yield f"Trials with {held[0]} = {held[1]} were held out of these fits, and scored."
    resampled = _either(result.comparison["resampled"])
    yield f"Models of one kind were compared by mean AIC, with 95% bootstrap intervals over {resampled}."
    yield (
        f"A model was named only if it led every rival by over {MIN_LEAD:g} points a participant, kept that lead with "
        f"noise allowed in the ratings, and closed at least {MIN_GAP_CLOSED:.0%} of the gap from ratings that ignore "
        "the evidence to the best possible fit."
    )
    if "TwoChannel weight" in set(result.group["measure"]):
        yield (
            "The weight of the evidence against the choice was fitted to all participants together, with rating noise "
            "and lapses free, and has Fieller's interval."
        )
