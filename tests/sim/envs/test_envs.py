"""The Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import teeter.envs

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
IDLE = {"teeter/BicycleBalance-v0": 4, "teeter/BicycleGoal-v0": 4, "teeter/Balancer-v0": np.zeros(2, np.float32)}
every_environment = pytest.mark.parametrize("name", IDLE)


def episode(env, action, seed=0):
    env.reset(seed=seed)
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


@every_environment
def test_passes_the_checker(name):
    check_env(gymnasium.make(name, render_mode="rgb_array").unwrapped)


@every_environment
def test_a_fall_terminates_and_a_time_limit_truncates(name):
    env = gymnasium.make(name)
    observation, _, terminated, truncated, info = episode(env, IDLE[name])[-1]
    assert (terminated, truncated, info["fell"]) == (True, False, True) and observation in env.observation_space
    _, reward, terminated, truncated, info = episode(gymnasium.make(name, max_episode_steps=5), IDLE[name])[-1]
    assert (terminated, truncated, info["fell"]) == (False, True, False) and reward >= 0


@every_environment
def test_a_seed_repeats_an_episode_and_another_does_not(name):
    env = gymnasium.make(name)
    first, other, again = ([step[0].tolist() for step in episode(env, IDLE[name], seed)] for seed in (1, 2, 1))
    assert first == again != other


@every_environment
def test_the_picture_follows_the_fall(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    episode(env, IDLE[name])
    assert before.shape == (320, 640, 3) and before.dtype == np.uint8
    assert (before != env.render()).any(axis=2).sum() > 1000


def test_without_noise_the_bicycle_rides_straight_to_its_goal():
    steps = episode(gymnasium.make("teeter/BicycleGoal-v0", noise_m=0, goal_m=(0, 20)), 4)
    observation, reward, terminated, _, info = steps[-1]
    assert observation.dtype == np.float64 and not observation.any()
    assert (reward, terminated, info["arrived"], info["fell"]) == (0.01, True, True, False)
    assert info["front"] == pytest.approx(10j, abs=0.03) and steps[0][1] == pytest.approx(0.00016)


def test_the_pilot_balances_the_robot_on_its_observations(trained):
    env, pilot = gymnasium.make("teeter/Balancer-v0", max_episode_steps=2000), teeter.Pilot("kit", trained("kit"))
    seen, _ = env.reset(seed=3)
    terminated = truncated = False
    while not (terminated or truncated):
        seen, _, terminated, truncated, _ = env.step(pilot.step(seen[:3], seen[3:6], seen[6:8], seen[8]))
    assert truncated and not terminated


@pytest.mark.parametrize(
    ("name", "options", "action", "cause"),
    [
        ("BicycleBalance-v0", {}, 9, "0 to 8"),
        ("BicycleBalance-v0", {}, -1, "0 to 8"),
        ("BicycleBalance-v0", {}, 1.5, "0 to 8"),
        ("BicycleBalance-v0", {"noise_m": -1}, 4, "noise_m"),
        ("BicycleGoal-v0", {"goal_m": (0, 0)}, 4, "goal_m"),
        ("Balancer-v0", {}, (np.nan, 0), "duties"),
        ("Balancer-v0", {"spread": 25}, (0, 0), "spread"),
        ("Balancer-v0", {"observation": "pixels"}, (0, 0), "sensors"),
        ("Balancer-v0", {"discrete": True}, 27, "0 to 26"),
    ],
)
def test_bad_input_is_named(name, options, action, cause):
    with pytest.raises(ValueError, match=cause):
        episode(gymnasium.make(f"teeter/{name}", **options), action)


def rule(seen):
    """Drive and turn for one robot's states, or for many."""
    tilt, rate, speed, position, heading, yaw_rate = np.transpose(seen)[:6]
    return np.transpose([5 * tilt + 0.2 * rate + 3 * speed + 1.5 * position, -0.5 * heading - 0.03 * yaw_rate])


@pytest.mark.parametrize(("observation", "discrete"), [("states", False), ("states", True), ("sensors", True)])
def test_every_option_passes_the_checker(observation, discrete):
    env = gymnasium.make("teeter/Balancer-v0", observation=observation, discrete=discrete, render_mode="rgb_array")
    check_env(env.unwrapped)


@pytest.mark.parametrize("discrete", [False, True])
def test_a_rule_stands_on_the_estimators_states(discrete):
    env = gymnasium.make("teeter/Balancer-v0", observation="states", discrete=discrete, max_episode_steps=1000)
    (seen, _), errors = env.reset(seed=1), []
    for _ in range(1000):
        action = np.abs(teeter.envs.ACTIONS - rule(seen)).sum(axis=1).argmin() if discrete else rule(seen)
        seen, _, terminated, truncated, info = env.step(action)
        errors.append(seen[teeter.envs.STATE_NAMES.index("tilt")] - info["tilt"])
    assert truncated and not terminated and abs(info["position"]) < 0.1 and np.abs(errors[500:]).max() < 0.015


def test_a_discrete_turn_goes_the_same_way_with_either_observation():
    for observation in "sensors", "states":
        env = gymnasium.make("teeter/Balancer-v0", observation=observation, discrete=True, max_episode_steps=20)
        assert episode(env, teeter.envs.ACTIONS.tolist().index([0, 0.1]))[-1][4]["heading"] > 0.01


@pytest.mark.parametrize("observation", ["sensors", "states"])
def test_the_vector_form_is_the_plain_one_with_gymnasiums_resets(observation):
    ours, theirs = (
        gymnasium.make_vec("teeter/Balancer-v0", 1, mode, observation=observation, max_episode_steps=40)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_equal(ours.reset(seed=4), theirs.reset(seed=4))
    endings = np.zeros(2)
    for step in range(300):
        action = np.full((1, 2), step > 150, np.float32)
        result = ours.step(action)
        np.testing.assert_equal(result, theirs.step(action))
        endings += np.ravel(result[2:4])
    assert endings.all()


def test_many_robots_differ_and_a_mask_resets_only_some():
    env = gymnasium.make_vec("teeter/Balancer-v0", 8, observation="states")
    seen, _ = env.reset(seed=0)
    for _ in range(300):
        seen, rewards, *_ = env.step(rule(seen))
        assert rewards.all()
    mask = np.arange(8) < 3
    assert len(set(seen[:, 3])) > 5 and seen in env.observation_space
    assert ((env.reset(options={"reset_mask": mask})[0] != seen).any(axis=1) == mask).all()
    with pytest.raises(ValueError, match="each robot's action"):
        env.step(np.zeros(2))
