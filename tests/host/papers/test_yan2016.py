"""The second paper's experiment."""

import json
from pathlib import Path

import numpy as np
import pytest

from teeter.errors import TeeterError
from teeter.papers.campaign import Campaign, median_interval
from teeter.papers.yan2016 import agents
from teeter.papers.yan2016 import experiment as hierarchy
from teeter.papers.yan2016.agents import SETTLED_STEPS, STEPS, live, settle_steps
from teeter.papers.yan2016.recipes import GROUPS, RECIPES
from teeter.robot_file import load_robot

KIT = load_robot("kit")


@pytest.mark.parametrize("name", ["kit", "edumip", "nxtway"])
def test_the_fast_recipe_takes_at_most_five_falls(name, count):
    result = hierarchy.run(Campaign(count(5, 20)), "fast", load_robot(name)).result
    assert 1 <= result["median_falls"] <= 5 and result["tilt_rms_deg"] < 3


def test_subgoals_with_a_heuristic_beat_the_flat_learner_and_the_paper(count):
    rows = hierarchy.run(Campaign(count(5, 20)), "comparison", KIT).result["recipes"]
    assert rows["paper"]["median_falls"] <= 84
    assert rows["paper"]["median_falls"] < min(rows[name]["median_falls"] for name in ("flat", "random-weights"))


def test_the_papers_rows_share_grids_and_actions():
    recipes = [RECIPES[name] for name in GROUPS["comparison"]]
    subgoals = [subgoal for recipe in recipes for subgoal in recipe.design.subgoals]
    assert all((subgoal.grids, subgoal.actions) == (subgoals[0].grids, subgoals[0].actions) for subgoal in subgoals)


def test_a_life_counts_each_short_trial_as_a_fall():
    life = live(KIT, RECIPES["paper"], 0)
    assert life.trial_steps[-1] == STEPS and max(life.trial_steps[:-1]) < STEPS
    assert life.falls == len(life.trial_steps) - 1


def test_agents_that_never_learn_are_null(monkeypatch):
    monkeypatch.setattr(agents, "MAX_TRIALS", 2)
    report = hierarchy.run(Campaign(6), "flat", KIT)
    assert report.result["falls"] == [None] * 6 and report.result["median_falls"] is None and "0/6" in report.text


def test_settling_needs_an_unbroken_calm():
    calm = np.zeros(SETTLED_STEPS)
    assert settle_steps(np.r_[0.1, 0.1, calm]) == 2
    assert settle_steps(np.r_[0.1, calm[1:], -0.1, calm, 0.1]) == SETTLED_STEPS + 1
    assert settle_steps(np.r_[0.1, calm[1:]]) is None


def test_the_interval_of_a_median_is_the_textbook_one():
    assert median_interval(list(range(40, 0, -1))) == [14, 27]
    assert median_interval([None, 1, 2, 3, 4, 5]) == [1, None]
    assert median_interval([1, 2, 3, 4, 5]) is None


def test_an_unknown_recipe_lists_the_known():
    with pytest.raises(TeeterError, match="flat, paper"):
        hierarchy.run(Campaign(1), "fats", KIT)


@pytest.mark.accept_only
def test_the_command_prints_one_object_draws_and_does_not_depend_on_the_workers(teeter, tmp_path):
    done = teeter("reproduce", "hierarchy", "--recipe", "paper", "--agents", 3, "--seed", 2, "--workers", 3, "--json")
    result = json.loads(done.stdout)
    alone = hierarchy.run(Campaign(3, seed=2, workers=1), "paper", KIT).result
    assert result["falls"] == alone["falls"] and result["tilt_rms_deg"] == alone["tilt_rms_deg"]
    assert len(result["plots"]) == 3 and all((tmp_path / Path(plot)).stat().st_size > 5000 for plot in result["plots"])
