"""`teeter reproduce` on the bicycle: its targets, its workers and its output."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from teeter.cli import app
from teeter.errors import TeeterError
from teeter.papers.campaign import Campaign, median
from teeter.papers.randlov1998.baseline import SOURCE
from teeter.papers.randlov1998.recipes import MENDED, design


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    """reproduce("bicycle-balance --agents 2"): the command's JSON, run in this process to save starting numba."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        done = CliRunner().invoke(app, ["reproduce", *words.split(), *more, "--json"], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        result = json.loads(done.stdout)
        for plot in result["plots"]:
            with Image.open(plot) as picture:
                assert np.ptp(picture.convert("L")) > 200
        return result

    return run


def test_the_papers_recipe_balances_about_as_soon_as_the_paper_says(reproduce, count):
    result = reproduce(f"bicycle-balance --recipe paper --agents {count(4, 40)}")
    assert result["trials"].count(None) <= count(0, 1)  # about one in 200 never learns
    assert count(600, 900) <= result["mean_trials"] <= count(3000, 2200)
    assert result["steps"] > 100_000 * result["agents"] and result["train_cpu_s"] > 0
    assert len(result["plots"]) == 2


def test_the_fast_recipe_balances_within_five_trials(reproduce, count):
    trials = reproduce(f"bicycle-balance --recipe fast --agents {count(8, 40)}")["trials"]
    assert None not in trials and np.median(trials) <= 5


def test_the_fast_recipe_rides_straight_to_any_goal(reproduce, count):
    result = reproduce(f"bicycle-goal --recipe fast --agents {count(2, 12)} --rides {count(30, 100)}")
    assert (
        np.median(result["first_goal_trial"]) <= 30 and 990 < min(result["route_m"]) <= max(result["route_m"]) <= 1005
    )
    assert np.median(np.divide(result["arrived"], result["rides"])) >= count(0.96, 0.99)
    assert np.mean(result["directions_reached"]) >= 7


def test_the_mended_recipe_beats_the_paper_with_no_model(reproduce, count):
    result = reproduce(
        f"bicycle-goal --recipe mended --agents {count(1, 12)} --seed {count(2, 0)} --rides {count(40, 100)}"
    )
    assert median(result["first_goal_trial"]) < 4200 and 990 < median(result["route_m"]) < 1680
    assert sum(result["arrived"]) >= 0.9 * sum(result["rides"]) > 0
    assert not design(MENDED, goal=True).features  # so its only reward is the bicycle's own


def test_without_its_shaping_the_mended_recipe_does_not_arrive(reproduce, count):
    size = count("--agents 1 --steps 1200000 --seed 2", "--agents 12 --steps 8000000")
    words = f"bicycle-goal --recipe mended {size} --rides 0 --shaping"
    control, shaped = (reproduce(words, times)["first_goal_trial"] for times in "01")
    assert median(control) is None and median(shaped) is not None


def test_a_large_shaping_reward_throws_the_bicycle_over(reproduce):
    result = reproduce("bicycle-goal --recipe paper --shaping 300 --agents 3 --trials 1000")
    assert result["first_goal_trial"] == result["route_m"] == result["balance_trial"] == [None] * 3
    assert np.median(result["last_rides_m"]) < 5 and len(result["plots"]) == 4


@pytest.mark.accept_only
def test_without_the_penalty_it_circles(reproduce):
    result = reproduce("bicycle-goal --no-penalty --agents 6 --steps 4000000")
    circled = np.divide(result["last_rides_m"], result["turning_radius_m"]) / (2 * np.pi)
    assert circled.max() > 1 and np.median(result["progress"]) < 0.5


@pytest.mark.accept_only
def test_long_replacing_traces_are_best(reproduce):
    result = reproduce("bicycle-traces --agents 5 --trials 4000")
    replacing, accumulating = (
        [trials or np.inf for trials in result["median_trials"][kind]] for kind in ("replacing", "accumulating")
    )
    assert replacing[-1] < min(replacing[0], accumulating[-1])


@pytest.mark.accept_only
def test_a_seed_gives_the_same_result_on_any_workers_and_on_dask(reproduce):
    from distributed import LocalCluster

    def outcome(options):
        result = reproduce(f"bicycle-balance --agents 5 --trials 100 {options}")
        return result["trials"], result["steps"]

    alone = outcome("--workers 1")
    assert alone[0] == [None] * 5 and outcome("--workers 3") == alone != outcome("--seed 1")
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert outcome(f"--scheduler {cluster.scheduler_address}") == alone
        assert cluster.scheduler.n_tasks >= 5


def test_a_scheduler_that_makes_no_sense_is_named():
    with pytest.raises(TeeterError, match="no Dask scheduler answers at nonsense://"):
        Campaign(1, scheduler="nonsense://").run(max, [0])


def test_progress_rises_to_one_and_results_keep_their_order():
    shares = []
    results = Campaign(3, workers=2, progress=shares.append).run(lambda setting, seed: (setting, seed), "ab")
    assert results == [[(setting, seed) for seed in range(3)] for setting in "ab"]
    assert shares == pytest.approx(np.arange(1, 7) / 6)


def test_agents_that_never_learn_count_against_the_mean(reproduce):
    result = reproduce("bicycle-balance --agents 4 --trials 1000")
    learned = [trials for trials in result["trials"] if trials]
    assert 0 < len(learned) < 4 and result["mean_trials"] == (sum(learned) + 1000 * (4 - len(learned))) / 4


def test_agents_that_never_learn_count_against_the_median():
    assert [median(counts) for counts in ([1, 3, None], [1, None], [])] == [3, None, None]


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_baseline_is_compiled_and_run_beside_ours(reproduce, tmp_path):
    result = reproduce("bicycle-balance --agents 1 --trials 50 --baseline", str(SOURCE))
    assert result["baseline"]["mean_trials"] > 100
    assert result["speedup"] == result["steps_per_cpu_s"] / result["baseline"]["steps_per_cpu_s"]
    for source, cause in ("not C", "could not compile"), ("int main(void) { return 0; }", "must print"):
        (tmp_path / "other.c").write_text(source)
        with pytest.raises(TeeterError, match=cause):
            reproduce("bicycle-balance --agents 1 --trials 1 --baseline other.c")


def test_the_report_has_the_papers_figure_beside_ours(teeter):
    done = teeter("reproduce", "bicycle-balance", "--recipe", "fast", "--agents", 2, "-o", "pictures")
    assert done.returncode == 0 and not done.stderr
    assert "2 of 2" in done.stdout and "about 1700" in done.stdout and "pictures" in done.stdout
    refused = teeter("reproduce", "bicycle-balance", "--agents", 0)
    assert refused.returncode and "--agents" in refused.stderr and "Traceback" not in refused.stderr
