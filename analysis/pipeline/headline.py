"""A result's headline: its measures, who stands behind them, and its verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ...core.labels import listed
from ..families import Tables
from ..stats.groups import MIN_GROUP
from ..stats.sample import BELOW_CHANCE, REVERSED
from ..verdicts.behaviour import headlines
from .levels import tables_by_level

MAX_NAMES_LISTED = 8


def headline(tables: Tables, provenance: Mapping[str, Any]) -> str:
    """Return a whole result's main findings in words, with a line for each question and each level of `by`."""
    factors = provenance["settings"]["by"]
    lines = []
    for title, own_tables in tables_by_level(tables, factors):
        for answer in answers(own_tables, provenance):
            lines.append(f"{title}: {answer}" if title else answer)
    lines += _overlap_sentences(tables["participants"], factors)
    return "\n".join(lines)


def answers(tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
    """Return one level's lines of the headline: its measures and sample, and then its verdicts."""
    two_choice = is_two_choice(tables, provenance)
    no_verdicts = tables["verdicts"].empty
    sentences: list[str] = []
    if two_choice:
        sentences += _measure_sentences(tables["group"], tables["participants"])
    elif no_verdicts:
        sentences += _association_sentences(tables["group"])
    sentences += _sample_sentences(tables["participants"])

    lines = [" ".join(sentences)] if sentences else []
    lines += headlines(tables["verdicts"])
    if no_verdicts and not two_choice:
        lines.append("No model was fitted.")
    return lines


def is_two_choice(tables: Tables, provenance: Mapping[str, Any]) -> bool:
    """Say whether these tables are of a task with two choices. The levels of `by` may differ in that."""
    every_level = all(len(scale["choices"]) == 2 for scale in provenance["scales"].values())
    has_type_1_roc = bool((tables["rocs"]["type"] == 1).any())
    return every_level or has_type_1_roc


def n_difficulties(tables: Tables) -> int:
    """Return the most levels of difficulty that a participant had."""
    conditions = tables["conditions"]
    if "difficulty" not in conditions or conditions.empty:
        return 1
    return int(conditions.groupby("participant")["difficulty"].nunique().max())


def unfitted(tables: Tables, provenance: Mapping[str, Any]) -> dict[str, str]:
    """Return the reason for each participant whose data cannot support a fit. With `by`, the level follows the ID."""
    reasons = {}
    for title, own_tables in tables_by_level(tables, provenance["settings"]["by"]):
        fits = own_tables["fits"]
        for participant, note in fits.loc[fits["aic"].isna(), ["participant", "note"]].to_numpy():
            reasons[f"{participant} ({title})" if title else participant] = note
    return reasons


def _measure_sentences(group: pd.DataFrame, participants: pd.DataFrame) -> Iterator[str]:
    """d', meta-d' and the M-ratio of a two-choice task, from one level's tables of those names."""
    rows = group.set_index("measure").to_dict("index")
    if "m_ratio" not in rows:
        if participants.loc[participants["included"], "meta_d"].isna().all():
            yield "No participant's data can support a fit of meta-d'."
        elif participants["in_group"].any():
            yield "The group is too near chance or ceiling to have an M-ratio."
        return
    ratio = rows["m_ratio"]
    text = f"d' is {rows['d_prime']['estimate']:z.2f}, meta-d' is {rows['meta_d']['estimate']:z.2f}"
    text += f" and the M-ratio is {ratio['estimate']:z.2f}"
    if ratio["n"] >= MIN_GROUP:
        text += f" ({ratio['ci_low']:z.2f} to {ratio['ci_high']:z.2f})"
    yield f"Over {ratio['n']:,} participants, {text}." if ratio["n"] > 1 else f"{text}."


def _association_sentences(group: pd.DataFrame) -> Iterator[str]:
    """Accuracy, d' and AUC2 of trials that have no meta-d', from one level's table of the group."""
    rows = group.set_index("measure").to_dict("index")
    if "auc2" not in rows:
        return
    auc2 = rows["auc2"]
    text = f"accuracy is {rows['accuracy']['estimate']:.2f}"
    if "d_prime" in rows:
        text += f", d' is {rows['d_prime']['estimate']:z.2f}"
    text += f" and AUC2 is {auc2['estimate']:.2f}"
    if auc2["n"] >= MIN_GROUP:
        text += f" ({auc2['ci_low']:.2f} to {auc2['ci_high']:.2f})"
    yield f"Over {auc2['n']:,} participants, {text}." if auc2["n"] > 1 else f"The {text}."


def _sample_sentences(participants: pd.DataFrame) -> Iterator[str]:
    """Name whoever is included, and yet is not in the sample behind one level's means and tests."""
    n_included = participants["included"].sum()
    left_out = participants[participants["left_out_because"] != ""]
    for reason, rows in left_out.groupby("left_out_because"):
        names = listed(rows["participant"].tolist(), MAX_NAMES_LISTED)
        who = f"participant {names}" if len(rows) == 1 else f"participants {names}"
        if reason == REVERSED:
            yield f"Confidence runs against accuracy for {who}, whom the group's means and tests leave out."
        elif n_included > 1 or reason == BELOW_CHANCE:
            yield f"The group's means and tests leave out {who}: {reason}."


def _overlap_sentences(participants: pd.DataFrame, by: Sequence[str]) -> Iterator[str]:
    """Say so if people are in several levels of `by`, from the table that has a row for each person and level."""
    n_levels = participants.loc[participants["included"], "participant"].value_counts()
    n_shared = (n_levels > 1).sum()
    if n_shared:
        verb = "is" if n_shared == 1 else "are"
        yield (
            f"{n_shared:,} of the {len(n_levels):,} participants {verb} in several levels of {' and '.join(by)}, "
            "and the tests take each as one person."
        )
