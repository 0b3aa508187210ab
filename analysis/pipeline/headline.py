"""The headline's sentences about the measures, and about who stands behind them."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ...core.labels import listed
from ..stats.groups import MIN_GROUP
from ..stats.sample import BELOW_CHANCE, REVERSED


def measure_sentences(group: pd.DataFrame, participants: pd.DataFrame) -> Iterator[str]:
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


def association_sentences(group: pd.DataFrame) -> Iterator[str]:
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


def sample_sentences(participants: pd.DataFrame) -> Iterator[str]:
    """Name whoever is included, and yet is not in the sample behind one level's means and tests."""
    n_included = participants["included"].sum()
    left_out = participants[participants["left_out_because"] != ""]
    for reason, rows in left_out.groupby("left_out_because"):
        names = listed(rows["participant"].tolist(), 8)
        who = f"participant {names}" if len(rows) == 1 else f"participants {names}"
        if reason == REVERSED:
            yield f"Confidence runs against accuracy for {who}, whom the group's means and tests leave out."
        elif n_included > 1 or reason == BELOW_CHANCE:
            yield f"The group's means and tests leave out {who}: {reason}."


def overlap_sentence(participants: pd.DataFrame, by: Sequence[str]) -> Iterator[str]:
    """Say so if people are in several levels of `by`, from the table that has a row for each person and level."""
    n_levels = participants.loc[participants["included"], "participant"].value_counts()
    n_shared = (n_levels > 1).sum()
    if n_shared:
        verb = "is" if n_shared == 1 else "are"
        yield (
            f"{n_shared:,} of the {len(n_levels):,} participants {verb} in several levels of {' and '.join(by)}, "
            "and the tests take each as one person."
        )
