"""Tables of simulated people as other labs write them, and the ways in which such tables go wrong.

Nothing here comes from the reader: the names, codes and rates are those met in labs' files.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

NAMES = {
    "participant": ["participant", "Subj_idx", "subject", "Subject ID"],
    "stimulus": ["stimulus", "Stim", "correct_response"],
    "response": ["response", "Choice", "resp"],
    "correct": ["correct", "ACC", "Accuracy"],
    "confidence": ["confidence", "Rating", "conf"],
    "rt": ["rt", "RT_dec", "Reaction Time"],
}
LABELS = [("1", "2"), ("0", "1"), ("-1", "1"), ("left", "right"), ("cat", "dog"), ("new", "old")]
FOUR_LABELS = [("1", "2", "3", "4"), ("down", "left", "right", "up")]
LAYOUTS = [("stimulus", "response"), ("stimulus", "correct"), ("stimulus", "response", "correct")]
SCALES = {
    "1-3": np.arange(1, 4),
    "1-4": np.arange(1, 5),
    "1-5": np.arange(1, 6),
    "1-6": np.arange(1, 7),
    "0-3": np.arange(0, 4),
    "0-4": np.arange(0, 5),
    "tenths": np.arange(5, 11) / 10,
    "slider 0-100": np.arange(0, 101),
    "slider 50-100": np.arange(50, 101),
    "slider 0-1": np.arange(0, 1001) / 1000,
}


@dataclass
class Lab:
    """One lab's data, on their way to a file.

    Attributes:
        truth: The real trials, with the stimulus and response from 1, and the rating as a number that rises with
            confidence. Its index is the trial's identity.
        rows: What the file holds, under the names of the roles. Rows keep their trial's index.
        labels: The options' codes.
        scale: The points of the rating scale.
        alternatives: The number of options, where a trial offers fewer than there are labels.
    """

    truth: pd.DataFrame
    rows: pd.DataFrame
    labels: tuple[str, ...]
    scale: np.ndarray
    alternatives: int | None = None
    names: dict[str, str] = field(default_factory=dict)

    def csv(self) -> str:
        return self.rows.rename(columns=self.names).to_csv(index=False)

    def miss(self, rng: np.random.Generator) -> np.ndarray:
        """Take 2% to 12% of the real trials as missed, and return which rows are theirs."""
        missed = self.truth.index[rng.random(len(self.truth)) < rng.uniform(0.02, 0.12)]
        self.truth = self.truth.drop(missed)
        return self.rows.index.isin(missed)

    def put(self, role: str, rows: np.ndarray, value: object) -> None:
        if role in self.rows:
            self.rows[role] = self.rows[role].astype(object).mask(rows, value)


def one_of(rng: np.random.Generator, options: list) -> object:
    return options[rng.integers(len(options))]


def clean_lab(rng: np.random.Generator) -> Lab:
    """From 1 to 12 people of 150 to 400 trials, each with their own d', bias, rating noise and use of the scale."""
    labels = one_of(rng, LABELS if rng.random() < 0.85 else FOUR_LABELS)
    scale = SCALES[one_of(rng, list(SCALES))]
    n_trials = int(rng.integers(150, 401))
    people = [_person(rng, n_trials, len(labels), scale) for _ in range(one_of(rng, [1, 2, 3, 4, 6, 12]))]
    truth = pd.concat([trials.assign(participant=f"s{n}") for n, trials in enumerate(people)], ignore_index=True)

    rows = truth.assign(
        stimulus=np.array(labels)[truth["stimulus"] - 1],
        response=np.array(labels)[truth["response"] - 1],
        correct=(truth["stimulus"] == truth["response"]).astype(int),
        rt=one_of(rng, [truth["rt"].round(3), truth["rt"].round(6), (truth["rt"] * 1000).round()]),
        trial=np.tile(np.arange(n_trials), len(people)),
        block=np.tile(np.arange(n_trials) // 50 + 1, len(people)),
    )
    layout = one_of(rng, LAYOUTS if len(labels) == 2 else LAYOUTS[::2])
    extras = [name for name, share in (("rt", 0.8), ("trial", 0.5), ("block", 0.4)) if rng.random() < share]
    names = {role: one_of(rng, options) for role, options in NAMES.items()}
    return Lab(truth, rows[["participant", *layout, "confidence", *extras]], labels, scale, names=names)


def _person(rng: np.random.Generator, n_trials: int, n_options: int, scale: np.ndarray) -> pd.DataFrame:
    """The option with the most evidence is chosen, and its lead is rated through noise."""
    stimulus = rng.integers(n_options, size=n_trials)
    evidence = rng.normal(rng.normal(0, 0.15, n_options), size=(n_trials, n_options))
    evidence[np.arange(n_trials), stimulus] += rng.uniform(0.7, 1.5)
    ordered = np.sort(evidence, axis=1)
    lead = ordered[:, -1] - ordered[:, -2]
    felt = lead + rng.normal(0, rng.uniform(0.2, 1.0), n_trials)
    # A power of the ranks makes one person lean to low ratings, and another to high ones.
    place = (felt.argsort().argsort() / n_trials) ** rng.lognormal(0, 0.35)
    if len(scale) > 20:  # people push a slider against its ends
        place = np.clip(1.1 * place - 0.05, 0, 0.9999)
    columns = {
        "stimulus": stimulus + 1,
        "response": evidence.argmax(axis=1) + 1,
        "confidence": scale[(place * len(scale)).astype(int)],
        "rt": 0.25 + rng.lognormal(-0.6 - 0.15 * lead, 0.35),
    }
    return pd.DataFrame(columns)


# Each kind of damage changes a lab in place, and returns whether it could be done to that lab.


def reversed_scale(lab: Lab, rng: np.random.Generator) -> bool:
    lab.rows["confidence"] = (lab.scale[0] + lab.scale[-1] - lab.rows["confidence"]).round(6)
    return True


def signed_scale(lab: Lab, rng: np.random.Generator) -> bool:
    """The rating's sign, or its half of a scale twice as long, gives the response."""
    if len(lab.labels) > 2 or lab.scale[0] != 1:
        return False
    ratings = lab.rows["confidence"]
    second = lab.truth["response"] == 2
    top = lab.scale[-1]
    signed = ratings.where(second, -ratings)
    doubled = (top + ratings).where(second, top + 1 - ratings)
    lab.rows["confidence"] = one_of(rng, [signed, doubled])
    lab.scale = np.unique(lab.rows["confidence"])
    if "correct" not in lab.rows and rng.random() < 0.5:
        lab.rows = lab.rows.drop(columns="response")
    return True


def swapped_codes(lab: Lab, rng: np.random.Generator) -> bool:
    if "response" not in lab.rows:
        return False
    lab.rows["response"] = lab.rows["response"].map(dict(zip(lab.labels, lab.labels[::-1], strict=True)))
    return True


def keys_as_responses(lab: Lab, rng: np.random.Generator) -> bool:
    if "response" not in lab.rows:
        return False
    keys = rng.permutation(list("dfjk"))
    lab.rows["response"] = lab.rows["response"].map(dict(zip(lab.labels, keys, strict=False)))
    return True


def codes_for_errors(lab: Lab, rng: np.random.Generator) -> bool:
    if "response" not in lab.rows or len(lab.labels) > 2:
        return False
    wrong = (lab.truth["stimulus"] != lab.truth["response"]).to_numpy()
    codes = one_of(rng, [("3", "4"), ("fa", "omission"), ("wrong", "wrong")])
    lab.put("response", wrong, np.array(codes)[lab.truth["stimulus"] - 1])
    return True


def blank_means_wrong(lab: Lab, rng: np.random.Generator) -> bool:
    if "correct" not in lab.rows:
        return False
    lab.put("correct", (lab.rows["correct"] == 0).to_numpy(), "")
    return True


def pictures_as_stimuli(lab: Lab, rng: np.random.Generator) -> bool:
    if not lab.labels[0].isalpha():
        return False
    form = one_of(rng, ["{}_{:02}.jpg", "stimuli/{}{}.png", "{}-{}"])
    numbers = rng.integers(one_of(rng, [3, 8, 60]), size=len(lab.rows))
    lab.rows["stimulus"] = list(map(form.format, lab.rows["stimulus"], numbers))
    return True


def two_options_among_places(lab: Lab, rng: np.random.Generator) -> bool:
    if len(lab.labels) > 2:
        return False
    places = rng.permuted(np.tile(["north", "east", "south", "west"], (len(lab.rows), 1)), axis=1)
    for role in lab.rows.columns.intersection(["stimulus", "response"]):
        lab.rows[role] = places[np.arange(len(places)), lab.truth[role] - 1]
    lab.rows[one_of(rng, ["nAlternatives", "num_options", "NAlt"])] = 2
    lab.alternatives = 2
    return True


def code_for_no_rating(lab: Lab, rng: np.random.Generator) -> bool:
    low, high = lab.scale[0], lab.scale[-1]
    codes = [-1, -99, 0, high + 2, 9, 99, 999, 9999]
    codes = [code for code in codes if not low <= code <= high and not (high > 20 and code == high + 2)]
    lab.put("confidence", lab.miss(rng), one_of(rng, codes))
    return True


def code_for_no_response(lab: Lab, rng: np.random.Generator) -> bool:
    if "response" not in lab.rows:
        return False
    rows = lab.miss(rng)
    lab.put("response", rows, one_of(rng, ["-99", "9", "timeout", "x", "999"]))
    lab.put("correct", rows, 0)
    return True


def timeouts_as_errors(lab: Lab, rng: np.random.Generator) -> bool:
    if "rt" not in lab.rows or "correct" not in lab.rows:
        return False
    rows = lab.miss(rng)
    lab.put("correct", rows, 0)
    lab.put("response", rows, "")
    lab.put("rt", rows, one_of(rng, [0, -1, "", np.ceil(pd.to_numeric(lab.rows["rt"]).max() * 1.1)]))
    if rng.random() < 0.7:
        lab.put("confidence", rows, one_of(rng, [lab.scale[0], lab.scale[len(lab.scale) // 2]]))
    return True


def code_for_no_rt(lab: Lab, rng: np.random.Generator) -> bool:
    if "rt" not in lab.rows:
        return False
    lab.put("rt", rng.random(len(lab.rows)) < rng.uniform(0.03, 0.25), one_of(rng, [0, -1, -99, 99999]))
    return True


def practice_in_another_column(lab: Lab, rng: np.random.Generator) -> bool:
    """The first rows of each person are easy practice."""
    practice = (lab.rows.groupby("participant").cumcount() < rng.integers(10, 45)).to_numpy()
    lab.truth = lab.truth.drop(lab.rows.index[practice], errors="ignore")
    name, labels = one_of(
        rng,
        [
            ("exp_stage", ("Practice trials", "test")),
            ("display", ("prac_1", "main_1")),
            ("Procedure", ("TrainingProc", "TrialProc")),
            ("section", ("warm-up", "experiment")),
            ("isPractice", ("TRUE", "FALSE")),
        ],
    )
    lab.rows[name] = np.where(practice, *labels)
    return True


def repeated_rows(lab: Lab, rng: np.random.Generator) -> bool:
    rows = lab.rows
    ways = [
        pd.concat([rows, rows]),
        pd.concat([rows, rows[rows["participant"] == "s0"]]),
        pd.concat([rows[:120], rows[40:]]),  # a session that was started again from a backup
    ]
    if "rt" in rows or "trial" in rows:
        ways.append(rows.iloc[np.repeat(np.arange(len(rows)), 2)])
    if "trial" in rows:
        ways.append(pd.concat([rows, rows.sample(frac=0.2, random_state=rng)]))
    lab.rows = one_of(rng, ways)
    return True


# In the order in which they happen to a table. Two of one group do not go together, as each rewrites the same cells.
DAMAGES: list[list[Callable[[Lab, np.random.Generator], bool]]] = [
    [reversed_scale],
    [signed_scale, two_options_among_places, pictures_as_stimuli],
    [swapped_codes, keys_as_responses, codes_for_errors],
    [blank_means_wrong],
    [code_for_no_rating],
    [code_for_no_response],
    [code_for_no_rt],
    [timeouts_as_errors],
    [practice_in_another_column],
    [repeated_rows],
]


def damaged_lab(rng: np.random.Generator, n_damages: int) -> tuple[Lab, list[str]]:
    """A lab with that many kinds of damage, and their names."""
    while True:
        groups = np.sort(rng.choice(len(DAMAGES), n_damages, replace=False))
        damages = [one_of(rng, DAMAGES[group]) for group in groups]
        lab = clean_lab(rng)
        if two_options_among_places in damages and 2 in groups:  # the places replace the labels
            continue
        if all(damage(lab, rng) for damage in damages):
            return lab, [damage.__name__.replace("_", " ") for damage in damages]
