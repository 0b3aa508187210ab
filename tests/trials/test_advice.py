"""A doubtful table is refused, and each remedy is run as it is printed."""

import contextlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from damaged_tables import REFUSED, WRONG, offered, outcome_of, read_with_flags

from howsure.analysis import read_dataset, read_trials
from howsure.core.advice import quoted
from howsure.trials import InputError
from howsure.trials.tables.saved_reading import load_reading

ROLES = ["participant", "stimulus", "response", "confidence"]


@pytest.fixture
def clean(two_choice_trials):
    return two_choice_trials()


@pytest.fixture
def save(tmp_path):
    def write(table, name="trials.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def refusal(path, flags=()):
    with pytest.raises(InputError) as error:
        read_with_flags(path, list(flags))
    return str(error.value)


def same(trials, clean):
    pd.testing.assert_frame_equal(trials[ROLES], clean[ROLES].reset_index(drop=True), check_dtype=False)


def correct(t):
    return (t.stimulus == t.response).astype(int)


def both(t, codes):
    return t.assign(stimulus=t.stimulus.map(codes), response=t.response.map(codes))


def plus(t, n, **values):
    """With `n` more trials, which are spread over the people and differ from the real ones in their RTs."""
    extra = t.sample(n, random_state=0)
    return pd.concat([t, extra.assign(rt=extra.rt + 0.0005).assign(**values)])


def rated(t, *labels):
    return t.assign(confidence=t.confidence.map(dict(enumerate(labels, 1))))


# For each: how the table is written, and the cause that its refusal must name. The first remedy gives the clean trials.
DOUBTS = {
    "worded ratings": (lambda t: rated(t, "Guess", "Not sure", "Fairly sure", "Sure, really"), "holds text"),
    "numbered words": (lambda t: rated(t, "1 - zut", "2 - bof", "3 - bien", "4 - top"), "holds text"),
    "words of no known order": (lambda t: rated(t, "zut", "bof", "bien", "top"), "holds text"),
    "keys as ratings": (lambda t: rated(t, "f", "d", "s", "a"), "holds text"),
    "keys as responses": (lambda t: t.assign(response=t.response.map({1: "j", 2: "f"})), "different codes"),
    "shifted codes": (lambda t: t.assign(stimulus=t.stimulus - 1), "different codes"),
    "swapped codes": (lambda t: t.assign(response=3 - t.response), "far below chance"),
    "a column of errors": (lambda t: t.assign(correct=1 - correct(t)).drop(columns="response"), "far below chance"),
    "swapped, with correctness": (lambda t: t.assign(correct=correct(t), response=3 - t.response), "say otherwise"),
    "graded stimuli": (lambda t: t.assign(stimulus=10 * (2 * t.stimulus + t.difficulty)), "not the options"),
    "pictures": (
        lambda t: t.assign(
            correct=correct(t), stimulus=t.stimulus.map({1: "cat", 2: "dog"}) + (t.index % 5).astype(str)
        ).drop(columns="response"),
        "how many of them a trial offers",
    ),
    "a reversed scale": (lambda t: t.assign(confidence=5 - t.confidence), "runs against accuracy"),
    "0 for no rating": (lambda t: plus(t, 40, confidence=0), "off the scale"),
    "5 for no rating": (lambda t: plus(t, 120, confidence=5), "off the scale"),
    "6 for no rating": (lambda t: plus(t, 40, confidence=6), "off the scale"),
    "99 for no rating": (lambda t: plus(t, 60, confidence=99), "off the scale"),
    "two codes for no rating": (lambda t: plus(plus(t, 20, confidence=-1), 30, confidence=9), "off the scale"),
    "a word for no rating": (lambda t: plus(t, 20, confidence="slow"), "Give a number"),
    "0 for no response": (lambda t: plus(t, 40, response=0), "names none of the stimuli"),
    "0 for every error": (lambda t: t.assign(response=t.response * correct(t)), "hardly any errors"),
    "no response for errors": (
        lambda t: t.assign(correct=correct(t), response=t.response.where(correct(t) == 1)),
        "blank for 1.. rated errors",
    ),
    "blank errors beside scored timeouts": (
        lambda t: plus(t.assign(correct=correct(t).replace(0, np.nan)), 30, correct=0, rt=0).drop(columns="response"),
        "may be errors",
    ),
    "three timeouts": (
        lambda t: plus(t.assign(correct=correct(t)), 3, correct=0, rt=np.nan).drop(columns="response"),
        "scored as errors",
    ),
    "four timeouts at the deadline": (
        lambda t: plus(t.assign(correct=correct(t)), 4, correct=0, rt=5.0).drop(columns="response"),
        "scored as errors",
    ),
    "-1 for a miss": (
        lambda t: plus(t.assign(correct=correct(t)), 9, correct=-1).drop(columns="response"),
        "neither 1 nor 0",
    ),
    "catch trials": (lambda t: plus(t, 5, stimulus=0), "So rare a stimulus"),
    "two tasks, unnamed": (lambda t: pd.concat([t, both(t, {1: 5, 2: 6})]), "never confused"),
    "1 to 8 for both": (
        lambda t: t.assign(confidence=4.5 + (t.confidence - 0.5) * (2 * t.response - 3)),
        "gives the side too",
    ),
    "1 to 4 and 5 to 8": (lambda t: t.assign(confidence=t.confidence + 4 * (t.response - 1)), "gives the side too"),
    "1 to 8 alone": (
        lambda t: t.assign(confidence=4.5 + (t.confidence - 0.5) * (2 * t.response - 3)).drop(columns="response"),
        "seems to give both",
    ),
    "a code on a signed scale": (
        lambda t: plus(t.assign(confidence=t.confidence * (2 * t.response - 3)), 30, confidence=-99),
        "this one does not",
    ),
    "repeats with no RTs": (lambda t: pd.concat([t, t[:200]]).drop(columns="rt"), "answer for answer"),
    "a row for each electrode": (
        lambda t: pd.concat([t.assign(site="Cz"), t.assign(site="Pz")]).sort_index(kind="stable"),
        "They differ in site",
    ),
    "a person under two IDs": (lambda t: pd.concat([t, t[:200].assign(participant="p9")]), "p1 and p9"),
    "training amid the trials": (lambda t: plus(t.assign(kind="test"), 60, kind="Training, hard"), "practice or a"),
    "a training group": (lambda t: t.assign(training=t.participant == "p1"), "a group or a condition"),
    "unnamed people": (
        lambda t: t.rename(columns={"participant": "Person's code"}).assign(**{"Schedule ID": t.participant + "x"}),
        "may hold several people",
    ),
    "Builder's names": (
        lambda t: t.assign(**{"trials.thisN": t.index, "key_resp.corr": correct(t), "slider.rt": t.rt + 1}).rename(
            columns={"stimulus": "side", "response": "key_resp.keys", "confidence": "slider.response"}
        ),
        "has no column 'stimulus' or 'response' or 'confidence'",
    ),
    "correctness beside unnamed answers": (
        lambda t: t.assign(correct=correct(t)).rename(columns={"stimulus": "target", "response": "button"}),
        "which d' and meta-d' need",
    ),
    "rival columns": (lambda t: t.rename(columns={"confidence": "conf"}).assign(ratings=t.confidence), "could each"),
    "a word for no RT": (lambda t: t.assign(rt=t.rt.astype(object).mask(t.index % 50 == 0, "lost")), "Give a number"),
}


@pytest.mark.parametrize(("change", "cause"), DOUBTS.values(), ids=DOUBTS)
def test_the_first_remedy_gives_the_clean_trials_and_each_settles_the_doubt(change, cause, clean, save):
    path = save(change(clean))
    with pytest.raises(InputError, match=cause) as error:
        read_trials(path)
    first, *others = offered(str(error.value))
    same(read_with_flags(path, first).trials, clean)
    for flags in others:
        with contextlib.suppress(InputError):  # a false answer may raise another doubt, but never the same one
            assert len(read_with_flags(path, flags).trials) >= 400
            continue
        assert not re.search(cause, refusal(path, flags))


def test_a_scale_of_two_tasks_is_read_by_task_or_for_one(clean, save):
    for other in (both(clean, {1: 5, 2: 6}), clean.assign(confidence=clean.confidence * 20 + clean.index % 19)):
        path = save(pd.concat([clean.assign(**{"Task version": "a"}), other.assign(**{"Task version": "b"})]))
        each, one, together = offered(refusal(path))
        assert set(read_with_flags(path, each).scales) == {"a", "b"}
        same(read_with_flags(path, one).trials, clean)
        assert len(read_with_flags(path, together).trials) == 1200


def test_a_reversed_slider_is_turned_round(clean, save):
    slider = 20 * clean.confidence + clean.index % 20
    expected = read_trials(save(clean.assign(confidence=slider)))
    path = save(clean.assign(confidence=119 - slider))
    same(read_with_flags(path, offered(refusal(path))[0]).trials, expected)


def test_a_remedy_holds_beside_an_earlier_recoding(clean, save):
    path = save(clean.assign(response=clean.response.map({1: "j", 2: "f"})))
    mistaken = ["--recode", "response:f=1,j=2"]
    same(read_with_flags(path, mistaken + offered(refusal(path, mistaken))[0]).trials, clean)


def test_four_responses_in_another_order_are_paired_anew(save):
    rng = np.random.default_rng(0)
    stimulus = rng.integers(1, 5, 400)
    response = np.where(rng.random(400) < 0.6, stimulus, rng.integers(1, 5, 400))
    clean = pd.DataFrame({"participant": "a", "stimulus": stimulus, "response": response})
    clean["confidence"] = rng.integers(1, 5, 400)
    path = save(clean.assign(response=clean.response.replace({3: 4, 4: 3})))
    same(read_with_flags(path, offered(refusal(path))[0]).trials, clean)


def test_keys_that_change_between_blocks_are_noticed(clean, save):
    swapped = clean.index % 100 >= 50
    path = save(
        clean.assign(mapping=np.where(swapped, "B", "A"), response=clean.response.mask(swapped, 3 - clean.response))
    )
    same(read_with_flags(path, offered(refusal(path))[0]).trials, clean[~swapped])


def test_files_of_one_name_may_be_of_several_people(clean, save, tmp_path):
    for name, rows in clean.groupby("participant"):
        save(rows.drop(columns="participant"), f"{name}/data.csv")
    by_folder, by_name = offered(refusal(tmp_path))
    same(read_with_flags(tmp_path, by_folder).trials, clean)
    assert set(read_with_flags(tmp_path, by_name).trials["participant"]) == {"data"}


NO_REMEDY = {
    "continuous responses": (lambda t: t.assign(response=t.response + t.rt), "not a choice task.*No option helps"),
    "counts by name": (
        lambda t: pd.DataFrame({"": ["nR_S1", "nR_S2"], "0": [9, 1], "1": [5, 2], "2": [2, 5], "3": [1, 9]}),
        "holds counts.*meta_d",
    ),
    "counts in a column": (lambda t: t.groupby(ROLES).size().reset_index(name="n"), "holds counts.*meta_d"),
    "no ratings": (lambda t: t.drop(columns="confidence"), "None looks like it"),
}


@pytest.mark.parametrize(("change", "cause"), NO_REMEDY.values(), ids=NO_REMEDY)
def test_where_no_option_helps_none_is_offered(change, cause, clean, save):
    with pytest.raises(InputError, match=cause) as error:
        read_trials(save(change(clean)))
    assert not offered(str(error.value))


def test_unrated_errors_are_not_dropped_silently(clean, save):
    path = save(clean.assign(confidence=clean.confidence.where(correct(clean) == 1)))
    assert "metacognition cannot be measured" in refusal(path)


@pytest.mark.skipif(sys.platform == "win32", reason="It runs a POSIX shell.")
@pytest.mark.parametrize("text", ["a b", "it's", 'say "x"', "$(echo x)", "`echo x`", "a;b", "x>y", "*", "a\\b", "é ü"])
def test_a_shell_passes_quoted_text_on_unchanged(text):
    assert shlex.split(quoted(text)) == [text]
    assert subprocess.check_output(["sh", "-c", f"printf %s {quoted(text)}"]).decode() == text


def test_options_are_saved_once_and_used_again(clean, save, howsure, tmp_path):
    table = rated(clean, "a", "b", "c", "d").assign(response=clean.response.map({1: "j", 2: "f"}), site="x")
    path = save(plus(table, 30, site="y").rename(columns={"confidence": "Wie sicher?"}))
    saved = tmp_path / "lab.toml"
    flags = shlex.split("--column 'confidence=Wie sicher?' --ratings a,b,c,d --recode response:j=1,f=2 --drop site=y")
    howsure("fit", path, *flags, "--save-reading", saved, "--models", "none", "--out", tmp_path / "out")
    same(read_trials(path, reading=saved), clean)
    one = read_with_flags(path, ["--reading", str(saved), "--select", "participant=p2"])
    same(one.trials, clean[clean.participant == "p2"])
    assert "holds no reading options" in howsure.refusal("fit", path, *flags, "--save-reading", path, "--out", tmp_path)


def test_options_saved_by_a_released_version_keep_their_meaning():
    saved = load_reading(Path(__file__).parents[1] / "fixtures" / "settings" / "reading.toml")
    assert (saved.columns, saved.ratings, saved.midpoint) == ({"confidence": "How sure?"}, ["guess", "sure"], 4.5)
    assert (saved.select, saved.drop, saved.accept) == ({"Task": ["wm"]}, {"block": ["0"]}, ("below-chance",))
    assert saved.recode == {"response": {"f": "face", "space": ""}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rating = [1, 2]", "rating: there is no such option"),
        ("bins = 'many'", "bins: Input should be a valid integer"),
        ("[columns]\nsureness = 'x'", "no role 'sureness'"),
        ("version = 2", "later howsure"),
    ],
)
def test_a_fault_in_saved_options_is_named(text, message, clean, save, tmp_path):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(save(clean), reading=tmp_path / "lab.toml")


def test_damaged_tables_give_the_real_measures_and_clean_ones_are_read(tmp_path):
    """A small run of benchmarks/damaged_tables.py. A few tables in 1,000 are too weak to show their fault."""
    outcomes = [outcome_of(seed, n_damages, tmp_path) for n_damages in (0, 1, 2) for seed in range(50)]
    failures = [(outcome, damages) for outcome, damages in outcomes if outcome.kind in (REFUSED, WRONG)]
    assert len(failures) <= 2, failures
    assert len({damage for _, damages in outcomes for damage in damages}) == 14
