"""JSON, MATLAB, R, SPSS and Stata files, files pasted together, and folders of them."""

import gzip
import json
import re

import h5py
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from scipy.io import savemat

from howsure.core.advice import Doubt
from howsure.core.errors import InputError
from howsure.core.limits import MAX_NESTING
from howsure.core.replacing import WORKSPACE
from howsure.trials.dataset import read_dataset, read_trials
from howsure.trials.sources import find_files
from howsure.trials.tables import sheet

PER_TRIAL = ["stimulus", "response", "confidence", "rt"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    stimulus = rng.integers(1, 3, 120)
    evidence = rng.normal(1.5 * (stimulus - 1.5))
    return pd.DataFrame(
        {
            "subject": np.repeat([7, 8], 60),
            "stimulus": stimulus,
            "response": 1 + (evidence > 0),
            "confidence": 1 + np.digitize(abs(evidence), [0.4, 0.8, 1.3]),
            "rt": rng.uniform(0.3, 1.5, 120).round(3),
        }
    )


def check(path, table, **options):
    trials = read_trials(path, **options)
    assert list(trials["participant"]) == list(table["subject"].astype(str))
    assert trials[PER_TRIAL].to_numpy().tolist() == table[PER_TRIAL].to_numpy().tolist()


def vectors(table, names=PER_TRIAL):
    return {name: table[name].to_numpy() for name in names}


def people(table):
    return [trials for _, trials in table.groupby("subject")]


def records(table):
    return json.loads(table.to_json(orient="records"))


# JSON


def with_nested_answers(table):
    return [
        {"subject": row["subject"], "stimulus": row["stimulus"], "mouse": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}
        | {"answer": {name: row[name] for name in ("response", "confidence", "rt")}}
        for row in records(table)
    ]


JSON_LAYOUTS = {
    "array.json": lambda table: table.to_json(orient="records", indent=2),
    "columns by row number.json": lambda table: table.to_json(),
    "rows by number.json": lambda table: table.to_json(orient="index"),
    "names and rows.json": lambda table: table.to_json(orient="split"),
    "lines.jsonl": lambda table: table.to_json(orient="records", lines=True),
    "arrays.jsonl": lambda table: "\n".join(json.dumps(records(own)) for own in people(table)),
    "jatos.txt": lambda table: "".join(json.dumps(records(own)) for own in people(table)),
    "columns.json": lambda table: json.dumps(table.to_dict("list")),
    "wrapped.json": lambda table: json.dumps({"version": 2, "files": ["a", "b"], "trials": records(table)}),
    "in a string.json": lambda table: json.dumps({"data": json.dumps(records(table))}),
    "nested.json": lambda table: json.dumps(with_nested_answers(table)),
    "people.json": lambda table: json.dumps(
        [{"subject": int(own["subject"].iloc[0]), "trials": records(own[PER_TRIAL])} for own in people(table)]
    ),
    "by id.json": lambda table: json.dumps({f"s{n}": records(own) for n, own in enumerate(people(table))}),
}


@pytest.mark.parametrize("name", JSON_LAYOUTS)
def test_json_layouts(name, table, tmp_path):
    (tmp_path / name).write_text(JSON_LAYOUTS[name](table), encoding="utf-8-sig")
    check(tmp_path / name, table)


def test_arrays_with_no_id_are_not_taken_for_one_person(table, tmp_path):
    path = tmp_path / "results.txt"
    path.write_text("\n".join(json.dumps(records(own[PER_TRIAL])) for own in people(table)))
    with pytest.raises(InputError, match="participant=entry"):
        read_trials(path)
    check(path, table.assign(subject=table["subject"] - 6), columns={"participant": "entry"})


def test_the_time_of_a_rating_is_not_taken_for_that_of_the_choice(table, tmp_path):
    rows = [row | {"rating_screen": {"rt": 9}} for row in records(table.drop(columns="rt"))]
    (tmp_path / "data.json").write_text(json.dumps(rows))
    assert "rt" not in read_trials(tmp_path / "data.json")


# MATLAB


def struct_array(table, shape=(-1,)):
    return table.to_records(index=False).astype([(name, object) for name in table]).reshape(shape)


def cell_array(table):
    return np.array([list(table), *table.to_numpy().tolist()], dtype=object)


MATLAB_LAYOUTS = {
    "struct": lambda table: {"data": vectors(table, table.columns)},
    "struct array": lambda table: {"trials": struct_array(table)},
    "struct array of blocks by trials": lambda table: {"trials": struct_array(table, (4, -1))},
    "cell array": lambda table: {"results": cell_array(table)},
    "matrix and names": lambda table: {"M": table.to_numpy(), "names": np.array(list(table), dtype=object)},
    "loose vectors": lambda table: vectors(table, table.columns) | {"accuracy": 0.7, "levels": np.arange(3)},
    "matrices": lambda table: {"data": {name: table[name].to_numpy().reshape(4, -1).T for name in table}},
    "people": lambda table: {
        "S": np.array([{"subject": own["subject"].iloc[0], "data": vectors(own)} for own in people(table)])
    },
}


def save_hdf5(path, variables):
    """As MATLAB lays out version 7.3: arrays are transposed, and cells are links to arrays of their own."""

    def links(values):
        stored = [store(file["#refs#"], None, value).ref for value in values.flat]
        return np.array(stored, h5py.ref_dtype).reshape(values.shape).T

    def store(group, name, value):
        name = name or f"r{next(numbers)}"
        if isinstance(value, dict):
            stored = group.create_group(name)
            kind = "struct"
            for field, inner in value.items():
                store(stored, field, inner)
        elif isinstance(value, str):
            stored = group.create_dataset(name, data=np.array([[ord(letter)] for letter in value], np.uint16))
            kind = "char"
        elif np.asarray(value).dtype.names:
            stored = group.create_group(name)
            kind = "struct"
            for field in value.dtype.names:
                stored.create_dataset(field, data=links(np.atleast_2d(value[field])))
        elif np.asarray(value).dtype == object:
            stored = group.create_dataset(name, data=links(np.atleast_2d(value)))
            kind = "cell"
        else:
            stored = group.create_dataset(name, data=np.atleast_2d(value).astype(float).T)
            kind = "double"
        stored.attrs["MATLAB_class"] = np.bytes_(kind)
        return stored

    numbers = iter(range(10**6))
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as header:
        header.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [savemat, save_hdf5])
@pytest.mark.parametrize("layout", MATLAB_LAYOUTS)
def test_matlab_layouts(layout, save, table, tmp_path):
    save(tmp_path / "data.mat", MATLAB_LAYOUTS[layout](table))
    check(tmp_path / "data.mat", table)


@pytest.mark.parametrize("save", [savemat, save_hdf5])
def test_nested_structs_and_an_id_among_the_settings(save, table, tmp_path):
    own = people(table)[0]
    settings = {"subject": "7", "stimulus": "gabor", "practice": 1}
    data = {"stimulus": own["stimulus"].to_numpy(), "keys": vectors(own, PER_TRIAL[1:])}
    save(tmp_path / "data.mat", {"settings": settings, "data": data})
    check(tmp_path / "data.mat", own)


def test_a_bare_matrix_has_numbered_columns(table, tmp_path):
    savemat(tmp_path / "data.mat", {"M": table.to_numpy()})
    with pytest.raises(InputError, match="column1, column2"):
        read_trials(tmp_path / "data.mat")
    roles = ["participant", *PER_TRIAL]
    check(tmp_path / "data.mat", table, columns={role: f"column{n}" for n, role in enumerate(roles, 1)})


def test_several_tables_ask_which_and_put_practice_last(table, tmp_path):
    first, second = people(table)
    savemat(tmp_path / "data.mat", {"subject": 8, "practice": vectors(first), "main": vectors(second)})
    with pytest.raises(Doubt, match="several variables") as refusal:
        read_trials(tmp_path / "data.mat")
    check(tmp_path / "data.mat", second, **refusal.value.remedies[0].options)
    with pytest.raises(Doubt, match="has no variable 'mian'"):
        read_trials(tmp_path / "data.mat", sheet="mian")


def test_vectors_of_unequal_length_are_named(table, tmp_path):
    savemat(tmp_path / "data.mat", vectors(table, PER_TRIAL[:2]) | {"confidence": table["confidence"][:90].to_numpy()})
    with pytest.raises(InputError, match="Most have 120 values, but confidence has 90"):
        read_trials(tmp_path / "data.mat")


def test_a_matlab_table_object_gets_a_remedy(tmp_path):
    save_hdf5(tmp_path / "data.mat", {"T": np.arange(6)})
    with h5py.File(tmp_path / "data.mat", "r+") as file:
        file["T"].attrs.update({"MATLAB_class": np.bytes_("table"), "MATLAB_object_decode": 3})
    with pytest.raises(InputError, match=r"MATLAB table objects.*writetable"):
        read_trials(tmp_path / "data.mat")


# R, SPSS and Stata

SIDES = {1: "left", 2: "right"}
SCALE = {1: "guess", 2: "low", 3: "high", 4: "certain"}  # not in the order of the alphabet


def test_r_factors_are_read_by_label_and_ordered_ratings_by_rank(table, tmp_path):
    factors = table.assign(
        stimulus=pd.Categorical(table["stimulus"].map(SIDES), ["left", "right"]),
        response=pd.Categorical(table["response"].map(SIDES), ["right", "left"]),
        confidence=pd.Categorical(table["confidence"].map(SCALE), list(SCALE.values()), ordered=True),
    )
    path = tmp_path / "data.rds"
    rdata.write_rds(path, factors, file_format="ascii", compression=None)
    # The library writes no ordered factors, so the class c("factor") is made c("ordered", "factor") in R's text format.
    path.write_bytes(re.sub(rb"\n1\n(\d+)\n6\nfactor\n", rb"\n2\n\1\n7\nordered\n\1\n6\nfactor\n", path.read_bytes()))
    check(path, table)


def test_an_r_workspace(table, tmp_path):
    rdata.write_rda(tmp_path / "all.RData", {"alpha": 0.05, "means": table[["subject", "rt"]][:2], "trials": table})
    check(tmp_path / "all.RData", table)


@pytest.mark.parametrize("name", ["data.sav", "data.zsav"])
def test_spss_labels_and_missing_codes(name, table, tmp_path):
    more = table[:20].assign(phase=0)
    more.loc[10:, ["phase", "confidence"]] = [1, 9]
    coded = pd.concat([table.assign(phase=1), more])
    coded["response"] = 3 - coded["response"]
    labels = {"stimulus": SIDES, "response": {1: "right", 2: "left"}, "phase": {0: "practice", 1: "main"}}
    pyreadstat.write_sav(
        coded,
        tmp_path / name,
        compress=name.endswith("zsav"),
        variable_value_labels=labels | {"confidence": SCALE | {9: "none"}},
        missing_ranges={"confidence": [9]},
    )
    check(tmp_path / name, table)
    assert "confidence is read as numbers: 1=guess, 2=low" in read_dataset([tmp_path / name]).notes[0]


def test_stata_with_labels_on_the_stimulus_alone(table, tmp_path):
    table.to_stata(tmp_path / "data.dta", write_index=False, value_labels={"stimulus": SIDES})
    check(tmp_path / "data.dta", table)


# Damage and limits

WRITERS = {
    "data.json": lambda path, table: table.to_json(path, orient="records"),
    "data.mat": lambda path, table: savemat(path, vectors(table, table.columns), do_compression=True),
    "hdf5.mat": lambda path, table: save_hdf5(path, vectors(table, table.columns)),
    "data.rds": rdata.write_rds,
    "data.sav": lambda path, table: pyreadstat.write_sav(table, path),
    "data.dta": lambda path, table: table.to_stata(path),
}


@pytest.mark.parametrize("share", [0, 0.5, 0.9])
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_refused(name, share, table, tmp_path):
    path = tmp_path / name
    WRITERS[name](path, table)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=r"is damaged|is empty"):
        read_trials(path)


def test_the_size_after_unpacking_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_TABLE_MB", 1)
    savemat(tmp_path / "data.mat", {"x": np.zeros(200_000)}, do_compression=True)
    save_hdf5(tmp_path / "hdf5.mat", {"x": np.zeros(200_000)})
    (tmp_path / "data.rds").write_bytes(gzip.compress(bytes(2_000_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="unpacks to more than"):
            read_trials(path)


@pytest.mark.parametrize("depth", [MAX_NESTING + 2, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_nesting_is_limited(opening, closing, depth, tmp_path):
    (tmp_path / "deep.json").write_text(opening * depth + "1" + closing * depth)
    with pytest.raises(InputError, match="levels deep"):
        read_trials(tmp_path / "deep.json")


# Files pasted together


def second_parts(own):
    return {
        "another order": own[own.columns[::-1]],
        "more columns": own.assign(a="x", b="y", c="z")[["a", "b", *own.columns, "c"]],
        "another case": own[own.columns[::-1]].rename(columns={"rt": "RT", "subject": "Subject"}),
    }


@pytest.mark.parametrize("change", ["another order", "more columns", "another case"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_pasted_part_is_read_by_its_own_header(change, encoding, table, tmp_path):
    first, second = people(table)
    parts = [first, second_parts(second)[change]]
    (tmp_path / "all.csv").write_bytes(b"".join(part.to_csv(index=False).encode(encoding) for part in parts))
    check(tmp_path / "all.csv", table)


def test_a_short_first_part_is_not_taken_for_a_title(table, tmp_path):
    parts = [table[:20], table[20:].assign(difficulty=1)]
    (tmp_path / "all.csv").write_text("".join(part.to_csv(index=False, lineterminator="\n") for part in parts))
    check(tmp_path / "all.csv", table, columns={"difficulty": "none"})


def test_parts_pasted_in_a_workbook(table, tmp_path):
    first, second = people(table)
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        first.to_excel(book, index=False)
        second_parts(second)["more columns"].to_excel(book, index=False, startrow=len(first) + 2)
    check(tmp_path / "all.xlsx", table)


# Folders


def test_a_folder_of_json_leaves_out_what_is_not_data(table, tmp_path):
    for n, own in enumerate(people(table)):
        own.to_json(tmp_path / f"sub-{n}_beh.json", orient="records")
    sidecar = {name: {"Description": name, "Levels": {"1": "one", "2": "two"}} for name in PER_TRIAL}
    (tmp_path / "task-dots_beh.json").write_text(json.dumps(sidecar))
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "Dots", "Authors": ["A", "B"]}))
    (tmp_path / "notes.txt").write_text("Pilot")
    for folder, marker in (("results", "result.json"), ("killed", WORKSPACE), (".hidden", "other")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / marker).write_text("{}")
        table.to_csv(tmp_path / folder / "fits.csv")
    check(tmp_path, table)

    (tmp_path / "sub-2_beh.json").write_text('[{"stimulus": 1, "resp')
    with pytest.raises(InputError, match=r"sub-2_beh\.json is damaged"):
        read_trials(tmp_path)


def test_a_folder_stands_for_one_kind_of_file(table, tmp_path):
    for name in ("data.json", "data.mat", "data.rds", "data.sav"):
        WRITERS[name](tmp_path / name, table)
        assert find_files([tmp_path]) == [tmp_path / name]
    table.to_csv(tmp_path / "data.csv")
    table.to_json(tmp_path / "other.jsonl", orient="records", lines=True)
    assert find_files([tmp_path]) == [tmp_path / "data.csv"]
