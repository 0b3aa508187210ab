"""Files with a trial's choice and rating on separate rows."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from howsure.core.advice import Doubt
from howsure.core.errors import InputError
from howsure.trials.dataset import read_dataset, read_trials

KEYS = {1: "f", 2: "j"}
KEYBOARD = "html-keyboard-response"
BUTTONS = "html-button-response"


@pytest.fixture(scope="module")
def truth():
    """Two people's trials, of which some lack the choice, the rating, or both."""
    rng = np.random.default_rng(0)
    stimulus = rng.integers(1, 3, 240)
    evidence = rng.normal(1.5 * (stimulus - 1.5))
    trials = pd.DataFrame({"participant": np.repeat(["a", "b"], 120), "stimulus": stimulus})
    trials["response"] = 1 + (evidence > 0)
    trials["confidence"] = 1 + np.digitize(abs(evidence), [0.4, 0.8, 1.3])
    trials["rt"] = rng.integers(300, 1500, 240)
    trials["chose"] = rng.random(240) > 0.04
    trials["rated"] = rng.random(240) > 0.06
    # The cases that would shift later pairs: no rating and then no choice, and no rating at a person's end.
    trials.loc[[10, 119], ["chose", "rated"]] = [True, False]
    trials.loc[[11, 120], ["chose", "rated"]] = [False, True]
    trials.loc[0, ["chose", "rated"]] = True
    return trials


def check(path, truth, **options):
    trials = read_trials(path, **options)
    expected = truth[truth["chose"] & truth["rated"]]
    for role in ("participant", "stimulus", "response", "confidence"):
        assert list(trials[role]) == list(expected[role]), role
    assert list(trials["rt"]) == pytest.approx(list(expected["rt"] / 1000))


def save(rows, path):
    if path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        as_text = [{name: json.dumps(x) if isinstance(x, dict) else x for name, x in row.items()} for row in rows]
        pd.DataFrame(as_text, dtype=object).to_csv(path, index=False)
    return path


def jspsych(truth, task=True, question="<p>How confident are you?</p>", survey=False, unique=False, answer=True):
    """Instructions, and then fixation, choice, feedback after errors, and rating."""
    rows = []
    for person, trials in truth.groupby("participant"):

        def screen(plugin, label, stimulus, response=None, rt=None, person=person, **more):
            rows.append({"subject": person, "trial_type": plugin, "trial_index": len(rows), "stimulus": stimulus})
            rows[-1] |= {"response": response, "rt": rt} | more
            if task and label:
                rows[-1]["task"] = label

        screen(BUTTONS, None, "<p>Rate your confidence after each choice.</p>", 0, 9000)
        screen(KEYBOARD, None, "<p>Press any key.</p>", "q", 4000)
        for trial in trials.itertuples():
            screen(KEYBOARD, "fixation", "+")
            picture = f"img/{trial.stimulus}_{trial.Index if unique else 0}.png"
            scoring = {"correct_response": KEYS[trial.stimulus]} if answer else {}
            scoring["correct"] = bool(trial.chose and trial.stimulus == trial.response)
            if trial.chose:
                screen(KEYBOARD, "response", picture, KEYS[trial.response], trial.rt, **scoring)
            else:
                screen(KEYBOARD, "response", picture, **scoring)
            if trial.stimulus != trial.response:
                screen(KEYBOARD, "feedback", "<b>Wrong</b>")
            if trial.rated and survey:
                screen("survey-likert", "confidence", None, {"Q0": trial.confidence - 1}, 700)
            elif trial.rated:
                screen(BUTTONS, "confidence", question, trial.confidence - 1, 700)
            if trial.Index == 10:
                screen(BUTTONS, None, "<p>Take a break.</p>", 0, 20000)
        screen(KEYBOARD, None, "<p>Thank you.</p>", " ", 1000)
    return rows


@pytest.mark.parametrize("suffix", [".csv", ".json"])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"survey": True},
        {"task": False},
        {"task": False, "answer": False},
        {"task": False, "answer": False, "unique": True},
    ],
    ids=str,
)
def test_jspsych_needs_no_option(layout, suffix, truth, tmp_path):
    check(save(jspsych(truth, **layout), tmp_path / f"data{suffix}"), truth)


def test_one_plugin_for_everything_leaves_the_question_to_tell_ratings_apart(truth, tmp_path):
    rows = [row | {"trial_type": KEYBOARD} for row in jspsych(truth, task=False)]
    check(save(rows, tmp_path / "data.csv"), truth)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_jspsych_6_has_key_codes_and_a_column_for_each_kind_of_response(suffix, truth, tmp_path):
    rows = jspsych(truth, survey=True)
    for row in rows:
        response = row.pop("response")
        if isinstance(response, dict):
            row["responses"] = json.dumps(response)
        elif row["trial_type"] == BUTTONS:
            row["button_pressed"] = response
        else:
            row["key_press"] = ord(response.upper()) if response else "null"
    check(save(rows, tmp_path / f"data{suffix}"), truth)


def test_labjs(truth, tmp_path):
    rows = []
    for trial in truth.itertuples():
        shared = {"subject": trial.participant, "correctResponse": KEYS[trial.stimulus]}
        rows.append(shared | {"sender": "Fixation", "duration": 500})
        rows.append(shared | {"sender": "Dots", "duration": trial.rt, "response": KEYS[trial.response]})
        if not trial.chose:
            del rows[-1]["response"]
        if trial.rated:
            rows.append(shared | {"sender": "Confidence", "duration": 800, "response": trial.confidence})
        rows.append(shared | {"sender": "Trial", "duration": 4000})
    check(save(rows, tmp_path / "data.json"), truth, columns={"rt": "duration"})


@pytest.mark.parametrize("role", ["confidence", "response"])
def test_a_misspelt_column_is_not_hidden_by_a_join(role, truth, tmp_path):
    with pytest.raises(InputError, match="no column 'Typo'"):
        read_trials(save(jspsych(truth), tmp_path / "data.csv"), {role: "Typo"})


def test_the_join_is_reported(truth, tmp_path):
    notes = read_dataset([save(jspsych(truth), tmp_path / "data.csv")]).notes[0]
    assert "joined each choice (task is response) to the rating after it (confidence)" in notes
    assert "stimulus=correct_response" in notes


def test_a_rating_that_may_not_be_confidence_is_refused_with_advice_that_works(truth, tmp_path):
    path = save(jspsych(truth, task=False, question="<p>How clear was it?</p>"), tmp_path / "data.csv")
    with pytest.raises(Doubt, match="nothing says that the second is a rating of confidence") as refusal:
        read_trials(path)
    flag, value = shlex.split(str(refusal.value).splitlines()[-1])
    assert (flag, value) == ("--rows", f"trial_type={KEYBOARD},{BUTTONS}")
    check(path, truth, rows=value)


def plain_rows(truth, label=True, echo=False):
    """The ratings have a column of their own."""
    rows = []
    for trial in truth.itertuples():
        choice = {"subject": trial.participant, "stimulus": trial.stimulus}
        if trial.chose:
            choice |= {"response": trial.response, "rt": trial.rt}
        rating = {"subject": trial.participant, "confidence": trial.confidence, "rt": 500}
        if echo:
            rating["response"] = trial.confidence - 1
        if label:
            choice["screen"] = "first"
            rating["screen"] = "second"
        rows += [choice, rating] if trial.rated else [choice]
    return rows


@pytest.mark.parametrize("label", [True, False])
@pytest.mark.parametrize("echo", [True, False])
def test_ratings_in_a_column_of_their_own(label, echo, truth, tmp_path):
    check(save(plain_rows(truth, label, echo), tmp_path / "data.csv"), truth)


def test_people_whose_rows_are_interleaved_are_joined_apart(truth, tmp_path):
    rows = pd.DataFrame(plain_rows(truth))
    rows.iloc[np.argsort(rows.groupby("subject").cumcount(), kind="stable")].to_csv(tmp_path / "log.csv", index=False)
    trials = read_trials(tmp_path / "log.csv").sort_values("participant", kind="stable")
    assert list(trials["confidence"]) == list(truth.query("chose and rated")["confidence"])


def test_a_trial_number_stops_a_choice_from_taking_the_rating_of_a_trial_that_has_no_row_of_choice(truth, tmp_path):
    rows = []
    for trial in truth.itertuples():
        shared = {"subject": trial.participant, "trial": trial.Index, "stimulus": trial.stimulus}
        if trial.chose:
            rows.append(shared | {"task": "choice", "response": trial.response, "rt": trial.rt})
        if trial.rated:
            rows.append(shared | {"task": "conf", "response": trial.confidence, "rt": 1})
    check(save(rows, tmp_path / "data.csv"), truth)


def gorilla(truth, builder, rating_screen):
    rows = []
    for trial in truth.itertuples():

        def event(screen, zone, kind, response="", rt=500, attempt="", correct=0, trial=trial):
            row = {"Event Index": len(rows), "Schedule ID": ord(trial.participant[-1])}
            row |= {"Participant Private ID": trial.participant, "Task Name": "Dots", "Trial Number": trial.Index}
            row |= {"Reaction Time": rt, "Response": response, "Correct": correct}
            if builder == 1:
                row |= {"Screen Name": screen, "Zone Type": zone, "Attempt": attempt, "Incorrect": 1 - correct}
                row |= {"Timed Out": 1 if kind == "timedOut" else "", "display": "trial"}
                row["ANSWER"] = KEYS[trial.stimulus]
            else:
                row |= {"Display": "trial", "Screen": screen, "Response Type": kind}
                row["Spreadsheet: ANSWER"] = KEYS[trial.stimulus]
            rows.append(row)

        event("Screen 1", "fixation", "continue")
        event("Screen 2", "content_web_audio", "info", "AUDIO STARTED", 3)
        if trial.chose:
            right = int(trial.response == trial.stimulus)
            event("Screen 2", "response_keyboard", "response", KEYS[trial.response], trial.rt, 1, right)
            if builder == 1 and trial.Index % 30 == 0:
                event("Screen 2", "response_keyboard", "response", KEYS[3 - trial.response], 2000, 2, 1 - right)
        else:
            event("Screen 2", "timelimit_screen", "timedOut", "", 3000)
        for _ in range(trial.Index % 3):
            event(rating_screen, "response_slider", "action", 1 + trial.Index % 4)
        if trial.rated:
            event(rating_screen, "response_slider_endValue", "response", trial.confidence, 900, 1)
        else:
            event(rating_screen, "timelimit_screen", "timedOut", "", 3000)
    return [*rows, {"Event Index": "END OF FILE"}]


@pytest.mark.parametrize("builder", [1, 2])
def test_gorilla_needs_no_option_if_the_screen_is_named(builder, truth, tmp_path):
    check(save(gorilla(truth, builder, "Confidence"), tmp_path / "data.csv"), truth)


@pytest.mark.parametrize("builder", [1, 2])
def test_gorilla_with_default_names_needs_one_option(builder, truth, tmp_path):
    path = save(gorilla(truth, builder, "Screen 3"), tmp_path / "data.csv")
    with pytest.raises(Doubt) as refusal:
        read_trials(path)
    check(path, truth, **refusal.value.remedies[0].options)


def labelled(truth, *screens):
    """For each complete trial, a row for each screen, which is a label and a function that gives its response."""
    complete = truth.query("chose and rated")
    return [
        {"subject": trial.participant, "screen": label, "stimulus": trial.stimulus, "response": respond(trial)}
        | {"rt": trial.rt}
        for trial in complete.itertuples()
        for label, respond in screens
    ]


CHOICE = ("choice", lambda trial: trial.response)
RATING = ("confidence", lambda trial: trial.confidence)
COLOUR = ("colour", lambda trial: ["red", "green"][trial.rt % 2])
GO_ON = ("pause", lambda trial: "space")


@pytest.mark.parametrize("screens", [(CHOICE, RATING, COLOUR), (GO_ON, CHOICE, RATING), (CHOICE, GO_ON, RATING)])
def test_other_screens_with_responses_are_passed_over(screens, truth, tmp_path):
    check(save(labelled(truth, *screens), tmp_path / "data.csv"), truth)


@pytest.mark.parametrize("screens", [(CHOICE, COLOUR, RATING), (COLOUR, CHOICE, RATING)])
def test_two_questions_before_the_rating_are_refused(screens, truth, tmp_path):
    path = save(labelled(truth, *screens), tmp_path / "data.csv")
    with pytest.raises(Doubt, match="have responses too") as refusal:
        read_trials(path)
    offered = {remedy.options["rows"] for remedy in refusal.value.remedies}
    assert offered == {"screen=choice,confidence", "screen=colour,confidence"}
    check(path, truth, rows="screen=choice,confidence")


@pytest.mark.parametrize("rows", [None, "screen=choice,confidence"])
def test_ratings_before_their_choices_are_never_joined_one_trial_off(rows, truth, tmp_path):
    with pytest.raises(InputError, match="each rating on a row before that of its choice"):
        read_trials(save(labelled(truth, RATING, CHOICE), tmp_path / "data.csv"), rows=rows)


def test_sorted_rows_are_refused(truth, tmp_path):
    rows = sorted(labelled(truth, CHOICE, RATING), key=lambda row: row["screen"])
    with pytest.raises(InputError, match="may have been sorted"):
        read_trials(save(rows, tmp_path / "data.csv"), rows="screen=choice,confidence")


def test_a_survey_with_two_questions_asks_which_is_confidence(truth, tmp_path):
    both = ("confidence", lambda trial: {"Q0": trial.rt % 3, "Q1": trial.confidence})
    path = save(labelled(truth, CHOICE, both), tmp_path / "data.json")
    with pytest.raises(Doubt, match="several questions") as refusal:
        read_trials(path)
    check(path, truth, **refusal.value.remedies[1].options)


def test_ratings_on_every_other_trial_are_not_taken_for_separate_rows(truth, tmp_path):
    table = truth[["participant", "stimulus", "response", "confidence"]].assign(probe=truth.index % 2)
    table["confidence"] = table["confidence"].where(table["probe"] == 1)
    table.to_csv(tmp_path / "data.csv", index=False)
    assert list(read_trials(tmp_path / "data.csv")["response"]) == list(truth["response"][1::2])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("screen", "COLUMN=CHOICE,RATING"),
        ("kind=a,b", "no column 'kind'"),
        ("screen=choice,sure", "Its labels are: choice, confidence"),
        ("none", "confidence"),
    ],
)
def test_a_wrong_option_is_explained(rows, message, truth, tmp_path):
    with pytest.raises(InputError, match=message):
        read_trials(save(labelled(truth, CHOICE, RATING), tmp_path / "data.csv"), rows=rows)
