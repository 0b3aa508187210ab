import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from scipy.stats import ttest_rel
from threadpoolctl import threadpool_limits

from howsure.analysis import Settings, analyse, read_dataset, write_result
from howsure.analysis.families import Family, Outcomes, Refits
from howsure.analysis.neural import DecodeSettings, decode, read_recordings
from howsure.analysis.neural.simulation import Patient, simulate_features, write_patients
from howsure.analysis.planning import PlanSettings, plan_study, power, write_plan
from howsure.analysis.sample import ratio_values
from howsure.analysis.sdt import ModelFit, meta_d_within_levels
from howsure.analysis.sdt.fitting import simulate
from howsure.analysis.sdt.metad import GROUP_PAD
from howsure.analysis.verdicts.checks import checked_comparison, person_scores
from howsure.analysis.verdicts.models import family_verdict
from howsure.experiment.schedule import plan_digits
from howsure.model import Recipe
from howsure.model.parallel import workers
from howsure.model.training import train_ensemble
from howsure.stimuli import Labelled, task_digits, task_pool
from howsure.trials import InputError, load_protocol

FACES = load_protocol("faces")
SMALL = PlanSettings((200,), (10, 20), 50, models=("SDT", "RCE", "logN", "CAS"))


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and its two workers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    commands = [f"scheduler --port {port}", *[f"worker {address} --nthreads 1 --no-nanny"] * 2]
    with ExitStack() as stack:
        started = []
        for command in commands:
            line = [sys.executable, "-m", "dask", *command.split(), *local.split()]
            started.append(stack.enter_context(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL)))
            stack.callback(started[-1].kill)
        yield address, started[1:]


def test_any_workers_give_the_same_numbers_even_if_one_is_killed(
    howsure, cluster, wait_until, two_choice_trials, tmp_path
):
    address, (doomed, _) = cluster
    plan = "plan", "faces", "--trials", "100,200", "--participants", 10, "--people", 100, "--models", "SDT,RCE,GN"
    howsure(*plan, "--out", tmp_path / "one", "--jobs", 1)
    run = howsure.start(*plan, "--out", tmp_path / "dask", "--scheduler", address)
    wait_until(lambda: len(list(tmp_path.glob("dask/.*/*.safetensors"))) > 2)
    doomed.kill()
    assert not (tmp_path / "dask" / "power.csv").exists()
    howsure.finish(run)
    assert len(tables_in(tmp_path / "one")) == 5
    assert tables_in(tmp_path / "dask") == tables_in(tmp_path / "one")

    run = howsure.start(*plan, "--out", tmp_path / "two", "--jobs", 2)
    wait_until(lambda: len(list(tmp_path.glob("two/.*/*.safetensors"))) > 2)
    howsure.interrupt(run)
    run.communicate()
    assert "Going on from" in howsure(*plan, "--out", tmp_path / "two", "--jobs", 2)
    assert tables_in(tmp_path / "two") == tables_in(tmp_path / "one")
    assert not list(tmp_path.glob("two/.*"))

    two_choice_trials(400, 60).to_csv(tmp_path / "many.csv")
    pictures = Labelled(*task_digits(task_pool()[:40]), np.array(list("12345678")), np.arange(40).astype(str))

    def everything(name, **where):
        with workers(**where):
            fits = analyse(read_dataset([tmp_path / "many.csv"]), Settings(("SDT",), folds=0)).participants
            decoded = decode([simulate_features(Patient(), 60, 4, step=0.3)], DecodeSettings(permutations=20))
            trained = train_ensemble(tmp_path / name, range(1), Recipe(epochs=1), pictures=pictures)
            return fits.to_dict(), decoded.tables["decoding"].to_dict(), [each.weights() for each in trained]

    np.testing.assert_equal(everything("there", scheduler=address), everything("here", jobs=1))


@pytest.mark.parametrize("command", ["plan", "fit", "decode"])
def test_no_number_depends_on_the_threads_that_blas_has(command, simulated_journal, tmp_path):
    digits, settings = load_protocol("digits"), PlanSettings((60,), (10,), 20, models=("BCH", "Entropy"))
    paths = write_patients(tmp_path, "balance", 1, 40, 40, 500, seed=0) if command == "decode" else []
    work = {
        "plan": lambda: plan_study(digits, plan_digits(digits, 0), settings).tables["recovery"],
        "fit": lambda: analyse(read_dataset([simulated_journal]), Settings(settings.models)).fits,
        "decode": lambda: decode(list(read_recordings(paths)), DecodeSettings(permutations=0)).tables["signal"],
    }
    tables = []
    for n in (1, 2):
        with workers(1), threadpool_limits(n, "blas"):
            tables.append(work[command]().to_csv())
    assert tables[0] == tables[1]


def test_a_drawn_study_gets_the_verdict_of_the_real_comparison():
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    aic = rng.normal([0, 4, 5], 3, (200, 3))
    refitted = aic + rng.normal(0, 2, aic.shape)
    expected = np.broadcast_to([[30.0, 10], [10, 30]], (200, 1, 2, 2))
    observed = rng.multinomial(40, expected / 40)

    def fitted(people):
        usual, noisy = (
            {name: ModelFit(name, {}, -scores[people, k] / 2, 0, 1, None, None) for k, name in enumerate(names)}
            for scores in (aic, refitted)
        )
        outcomes = Outcomes([""], observed[people], dict.fromkeys(names, expected[people]))
        return Family("sdt", None, usual, str), Refits(None, noisy, noisy, dict.fromkeys(names, "")), outcomes

    scores = person_scores(*fitted(np.arange(200)), names)
    best, named = power.studies(scores, 10, "sdt", names, np.random.default_rng(1))
    drawn = np.random.default_rng(1).integers(200, size=(10, power.N_STUDIES))
    for study in range(40):
        table = checked_comparison(*fitted(drawn[:, study]), seed=0)
        winner = "".join(np.array(names)[named[study]])
        assert (table["model"][0], family_verdict(table, "").winner) == (names[best[study]], winner)
    assert 0.2 < named[:40].any(axis=1).mean() < 0.8


def test_the_m_ratios_power_is_that_of_other_simulations_and_5_percent_with_no_difference():
    def planned(difference):
        settings = PlanSettings((400,), (10,), 50, models=("SDT", "RCE"), difference=difference, m_ratio_sd=0)
        with workers(1):
            plan = plan_study(FACES, settings=settings)
        return plan.tables["power"]["power"][0], plan.provenance["population"]["typical"]

    (null, _), (found, typical) = planned(0), planned(0.2)
    counts = (
        simulate("ITGcm", typical | {"m": m}, np.full((4000, 2, 2), 100), seed) for seed, m in enumerate((0.8, 1))
    )
    fits = [meta_d_within_levels(each, pad=GROUP_PAD) for each in counts]
    studies = [zip(fit.meta_d.reshape(-1, 10), fit.d_prime.reshape(-1, 10), strict=True) for fit in fits]
    ratios = [[ratio_values(*study) for study in condition] for condition in studies]
    assert found == pytest.approx(np.mean(ttest_rel(*ratios, axis=1).pvalue < 0.05), abs=0.08)
    assert null == pytest.approx(0.05, abs=0.03)


def test_a_pilots_people_are_simulated_and_one_model_is_named_as_such(two_choice_trials, tmp_path):
    two_choice_trials(4, 600).to_csv(tmp_path / "pilot.csv")
    pilot = analyse(read_dataset([tmp_path / "pilot.csv"]), Settings((*SMALL.models, "ITGcm"), folds=0))
    write_result(pilot, tmp_path / "pilot")
    with workers(1):
        plan = plan_study(FACES, settings=PlanSettings(**vars(SMALL) | {"pilot": tmp_path / "pilot"}))
    assert "logN and CAS are one model" in write_plan(plan, tmp_path / "plan").read_text("utf-8")
    recovered = plan.tables["recovery"].set_index(["model", "parameter"])
    assert recovered.loc[("SDT", "d_2"), "true"] == pytest.approx(
        pilot.fits.query("model == 'SDT'")["d_2"].mean(), abs=0.06
    )
    assert np.allclose(plan.tables["confusion"].groupby(["n_participants", "true_model"])["share"].sum(), 1)
    with pytest.raises(InputError, match="has no fit of WEV"):
        plan_study(FACES, settings=PlanSettings(pilot=tmp_path / "pilot", models=("SDT", "WEV")))


def test_digits_need_more_trials_for_closer_strategies_and_criteria_are_recovered():
    protocol = load_protocol("digits")
    settings = PlanSettings((60, 960), (10,), 20, models=("Top2Diff", "Softmax", "BCH", "ProbAvgRes"))
    with workers(1):
        plan = plan_study(protocol, plan_digits(protocol, 0), settings)
    assert "is 10 participants with 960 trials each" in plan.recommendation
    assert list(plan.inseparable()) == ["BCH and ProbAvgRes are one model, so no design can separate them."]
    errors = plan.tables["recovery"].query("model == 'Top2Diff'").groupby("n_trials")["rmse"].mean()
    assert errors[960] < min(0.2, errors[60] / 2)


def test_a_scheduler_that_does_not_answer_is_one_message(monkeypatch):
    monkeypatch.setattr("howsure.model.parallel.CONNECT_TIME", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with (
            pytest.raises(OSError, match="No Dask scheduler answers"),
            workers(scheduler=f"127.0.0.1:{ours.getsockname()[1]}"),
        ):
            pass
