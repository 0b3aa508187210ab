"""A methods paragraph for a paper, from the settings that a result was really made with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...trials import built_in_facts
from ..families import Tables, family_named
from ..stats.groups import HIERARCHICAL
from ..stats.sample import REVERSED
from ..verdicts.models import MIN_GAP_CLOSED, MIN_LEAD
from .headline import n_difficulties, unfitted

Provenance = Mapping[str, Any]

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


def methods(tables: Tables, provenance: Provenance) -> str:
    """Return one paragraph on a result's sample, task, measures and models."""
    sentences = [
        *_sample(tables, provenance),
        *_task(provenance),
        *_measures(tables),
        *_group_tests(tables, provenance),
        *_models(tables, provenance),
    ]
    return " ".join(sentences)


def _either(values: Iterable[object]) -> str:
    """Such as "100 or 300", because sessions may differ in a setting."""
    texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    return " or ".join(dict.fromkeys(texts))


def _sample(tables: Tables, provenance: Provenance) -> Iterator[str]:
    people = tables["participants"]
    included = people[people["included"]]
    n_people = included["participant"].nunique()
    noun = "participant" if n_people == 1 else "participants"
    if provenance["simulated"]:
        noun = f"simulated {noun}"
    version = provenance["software"]["howsure"]
    yield f"We analysed {included['n_trials'].sum():,} trials of {n_people:,} {noun}, using howsure {version}."

    rules = provenance["exclusion_rules"]
    if rules:
        limits = rules["participants"] | rules["trials"] | {"ids": len(rules["participants"]["ids"])}
        used = [_RULES[name].format(limit) for name, limit in limits.items() if limit]
        exclusions = tables["exclusions"]
        n_dropped = exclusions.loc[exclusions["excluded"] == "trials", "n_trials"].sum()
        yield (
            f"Exclusion rules ({'; '.join(used) or 'none'}) had left out {len(provenance['excluded']):,} of "
            f"{people['participant'].nunique():,} participants, and {n_dropped:,} trials of the others."
        )
    n_unfitted = len(unfitted(tables, provenance))
    if n_unfitted:
        yield f"No model was fitted to {n_unfitted:,} whose data could not support one."


def _task(provenance: Provenance) -> Iterator[str]:
    """The task is described only if every input is a session of ours."""
    sessions = [source for source in provenance["inputs"] if "protocol" in source]
    if not sessions or len(sessions) < len(provenance["inputs"]):
        return
    protocols = [session["protocol"] for session in sessions]
    shown = _either(_shown(session) for session in sessions)
    image_sets = _either(session["image_set"] for session in sessions)
    milliseconds = _either(1000.0 * protocol["timing"]["stimulus"] for protocol in protocols)
    fixation = _either("{:g}-{:g}".format(*protocol["timing"]["fixation"]) for protocol in protocols)
    n_ratings = _either(scale["n_ratings"] for scale in provenance["scales"].values())
    yield (
        f"Each trial showed {shown} (images: {image_sets}) for {milliseconds} ms, after {fixation} s of fixation. "
        f"Confidence was rated on {n_ratings} points."
    )
    block_length = _either(protocol["design"]["block_length"] for protocol in protocols)
    instructions = _either(" and ".join(protocol["design"]["instructions"]) for protocol in protocols)
    yield f"Blocks of {block_length} trials stressed {instructions}."
    yield _difficulty(protocols)


def _shown(session: Mapping[str, Any]) -> str:
    """What a session's trials showed. A result of an earlier version has only the name of its task."""
    if "shown" in session:
        return session["shown"]
    facts = built_in_facts(session["protocol"]["task"])
    return facts.shown if facts else "a picture"


def _difficulty(protocols: Sequence[Mapping[str, Any]]) -> str:
    aims = [protocol["thresholding"] for protocol in protocols if protocol["thresholding"]["enabled"]]
    if not aims:
        return "The two levels of difficulty were fixed by the protocol."
    targets = _either(f"{aim['easy']:.0%} and {aim['difficult']:.0%}" for aim in aims)
    whose = "Each participant's" if len(aims) == len(protocols) else "Some participants'"
    return f"{whose} two levels of difficulty were set by a Bayesian staircase, aiming for {targets} correct."


def _measures(tables: Tables) -> Iterator[str]:
    group = tables["group"]
    measures = set(group["measure"])
    several_levels = n_difficulties(tables) > 1
    if several_levels:
        yield "Every measure of sensitivity and metacognition was estimated within levels of difficulty."
    if "meta_d" in measures or tables["participants"]["meta_d"].notna().any():
        how = "after adding 1/(2K) to each count for K ratings"
        if several_levels:
            how = (
                "with one M-ratio over a person's levels, each of which had its own d' and criteria, after spreading "
                "two trials evenly over their counts"
            )
        yield f"Meta-d' was fitted by maximum likelihood with equal variances (Maniscalco & Lau 2012), {how}."
    if (group.loc[group["measure"] == "m_ratio", "n"] > 1).any():
        yield (
            "A group's M-ratio is its mean meta-d' over its mean d', with a standard error by the delta method. For "
            "that ratio, each person's counts were padded by half as much."
        )
    if HIERARCHICAL in measures:
        yield "The hierarchical M-ratio is the posterior median of the mean of a normal distribution over people."


def _group_tests(tables: Tables, provenance: Provenance) -> Iterator[str]:
    people = tables["participants"]
    for reason, rows in people[people["left_out_because"] != ""].groupby("left_out_because"):
        why = "whose confidence ran against their accuracy" if reason == REVERSED else f"({reason})"
        yield f"Group means and tests left out {rows['participant'].nunique():,} {why}."
    factors = provenance["settings"]["by"]
    if factors:
        yield (
            f"Each level of {' by '.join(factors)} was analysed apart. Levels were compared by t tests, paired "
            "as far as they had the same people, with Holm's correction."
        )


def _models(tables: Tables, provenance: Provenance) -> Iterator[str]:
    if "comparison" not in tables:
        return
    comparison = tables["comparison"]
    sentences = []
    for name in comparison["family"].unique():
        sentences += family_named(name, provenance).methods(tables, provenance)
    yield from dict.fromkeys(sentences)  # families that share a network each describe it

    held_out = provenance["settings"]["held_out"]
    if held_out:
        column, value = held_out
        yield f"Trials with {column} = {value} were held out of these fits, and scored."
    resampled = _either(comparison["resampled"])
    yield f"Models of one kind were compared by mean AIC, with 95% bootstrap intervals over {resampled}."
    yield (
        f"A model was named only if it led every rival by over {MIN_LEAD:g} points a participant, kept that lead with "
        f"noise allowed in the ratings, and closed at least {MIN_GAP_CLOSED:.0%} of the gap from ratings that ignore "
        "the evidence to the best possible fit."
    )
