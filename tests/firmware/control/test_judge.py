"""What counts as good and as harm. `Pilot` asks the same judge as a board, and runs far faster."""

import math

import numpy as np
import pytest
from support.robots import NAMED, named_robot

from teeter import Pilot
from teeter.agent.table import Table
from teeter.link.progress import Progress, Trial
from teeter.robot_file import load_robot
from teeter.training.practice import train
from teeter.training.rollout import Rollout
from teeter_firmware.control.faults import FALLEN, PICKED_UP, SHAKING, STOPPED
from teeter_firmware.control.history import WRAP, Evidence
from teeter_firmware.control.judge import KEEP, MOVING, PROMOTE, ROLL_BACK, Judge
from teeter_firmware.control.memory import Memory, new_memory
from teeter_firmware.records import fixed
from teeter_firmware.units import Angle
from teeter_sim.physics.variation import changed, randomised

KIT = load_robot("kit")


class Flight:
    """A pilot's table and memory in the compiled loop, in place of `Pilot.step`."""

    def __init__(self, table, robot=KIT, seed=0, change=lambda physical: physical):
        self.pilot = Pilot(robot, table, seed=seed)
        physical = change(randomised(robot.physical(), np.random.default_rng(seed)))
        self.rollout = Rollout(self.pilot.table, self.pilot.memory, physical, seed)
        self.history = self.pilot.judge.known

    def run(self, seconds):
        for _ in range(round(seconds / 0.1)):
            self.rollout.run(0.1)
            self.pilot.review()
            if not self.pilot.armed:
                break
        return self.pilot.judge.decision()

    def stand_up(self, tilt=0.0):
        self.rollout.world.stand(tilt)
        self.rollout.world.release()
        self.pilot.reset()

    def reward_swaying(self):
        table = self.pilot.table
        stand = table.plan.subgoals[table.about["subgoals"].index("stand")]
        stand.weights[0].weight = 2 * 4096
        table.tune(alpha=1)


def test_harm_is_frozen_and_then_undone_with_the_parameter_that_caused_it(trained, tmp_path):
    flight = Flight(trained())
    assert (flight.run(15), flight.run(10)) == (KEEP, PROMOTE)
    flight.stand_up()
    good = bytes(flight.pilot.table)
    flight.reward_swaying()
    assert flight.run(0.2) == KEEP
    for _ in range(60):
        if (decision := flight.run(5)) == ROLL_BACK:
            break
        assert decision == KEEP
        if not flight.pilot.armed:
            flight.stand_up()
    frozen = flight.pilot.table.values.tolist()
    assert flight.run(2) == ROLL_BACK and flight.pilot.table.values.tolist() == frozen
    assert bytes(flight.pilot.table) != good
    flight.pilot.save(tmp_path / "a.table")
    flight.stand_up()
    assert bytes(flight.pilot.table) == (tmp_path / "a.table").read_bytes() == good
    assert flight.run(25) == PROMOTE


@pytest.mark.parametrize("stood_s", [0.3, 1, 3])
@pytest.mark.parametrize("how", ["shove", "hand"])
def test_knocks_do_not_count_against_good_learning(trained, stood_s, how):
    flight = Flight(trained())
    flight.run(25)
    for knock in range(6):
        flight.run(stood_s)
        flight.rollout.shove(2.0 * (-1) ** knock) if how == "shove" else flight.rollout.world.hold(1.3)
        assert flight.run(3) != ROLL_BACK and flight.history.falls == knock + 1
        flight.stand_up()
    assert flight.history.rollbacks == 0 and flight.run(45) != ROLL_BACK and not any(flight.history.strikes)


def test_a_table_that_keeps_falling_is_rolled_back_though_it_never_stood(trained):
    flight = Flight(trained())
    flight.pilot.table.values = -flight.pilot.table.values
    flight.pilot.table.tune(alpha=0)  # or it would soon learn its way back
    for _ in range(8):
        flight.run(20)
        flight.stand_up(0.02)
        if flight.history.rollbacks:
            break
    assert 3 <= flight.history.falls <= 5
    assert np.array_equal(flight.pilot.table.values, Table.load(trained()).values)


def test_an_empty_table_may_fall_as_often_as_it_needs(trained):
    table = Table.load(trained())
    table.values = 0 * table.values
    table.tune(alpha=0)
    flight = Flight(table)
    for _ in range(5):
        assert flight.run(5) == KEEP
        flight.stand_up(0.05)
    assert flight.history.falls >= 3


def test_a_hand_that_holds_it_still_proves_nothing(trained):
    flight = Flight(trained())
    flight.rollout.world.hold(0.0)
    assert flight.run(30) == KEEP


def test_no_ordinary_run_is_taken_for_harm(trained, count):
    """Random robots, half of them worn and loaded, with random commands and pushes, and then left alone."""

    def decisions(flight, random):
        for _ in range(count(30, 120)):
            flight.pilot.drive(*random.uniform(-1, 1, 2) * (0.3, 2) * (random.random() < 0.4))
            flight.rollout.push(random.uniform(-0.15, 0.15))
            yield flight.run(10)
            if not flight.pilot.armed:
                flight.stand_up()
        flight.pilot.drive(0, 0)
        yield from (flight.run(10) for _ in range(6))

    for seed in range(count(2, 12)):
        name = NAMED[seed // 2 % len(NAMED)]
        robot = named_robot(name)
        table = trained(name) if name == "kit" else train(robot)
        learning, frozen = (Flight(table, robot, seed, changed if seed % 2 else lambda same: same) for _ in range(2))
        if (found := set(decisions(learning, np.random.default_rng(seed)))) != {KEEP, PROMOTE}:
            frozen.pilot.memory.learning = 0  # then it must be a robot that the table cannot hold up at all
            list(decisions(frozen, np.random.default_rng(seed)))
            assert frozen.history.falls >= 3, (name, seed, found)


def test_progress_gives_the_sway_that_the_robot_has(trained):
    flight = Flight(trained(), change=changed)
    assert str(flight.pilot.progress) == "sway not measured yet, no falls"
    flight.run(270)
    flight.rollout.totals[:] = 0
    flight.run(30)
    true_deg = math.degrees(math.sqrt(flight.rollout.totals[1] / flight.rollout.totals[0]))
    progress = flight.pilot.progress
    assert progress.recent_sway_deg == pytest.approx(true_deg, rel=0.3)
    assert str(progress).endswith("° in 5 min, no falls") and len(progress.bars()) == len(progress.curve) > 8


def test_settling_is_not_taken_for_progress(trained, count):
    for seed in range(count(3, 20)):
        flight = Flight(trained(), seed=seed)
        flight.pilot.memory.learning = 0
        flight.stand_up(0.05)
        flight.run(60)
        assert flight.pilot.progress.trend == "the same", (seed, flight.pilot.progress)


def test_progress_does_not_move_while_it_is_driven_or_pushed(trained):
    flight, random = Flight(trained()), np.random.default_rng(0)
    flight.run(21)
    before = flight.pilot.progress
    for _ in range(60):
        flight.pilot.drive(*random.choice([-1, 1], 2) * (0.5, 3))
        flight.run(1)
    flight.pilot.drive(0, 0)
    for _ in range(25):
        flight.rollout.push(0.2)
        flight.run(3)
    after = flight.pilot.progress
    assert (after.curve, after.recent_sway_deg, after.trend) == (before.curve, before.recent_sway_deg, "the same")
    assert flight.pilot.armed and flight.run(20) != ROLL_BACK and flight.pilot.progress.trend == "the same"


class Script:
    """A judge that is given made-up totals, which start just short of where they wrap."""

    def __init__(self):
        self.mem = new_memory()
        self.mem.run.armed = 1
        self.add(ticks=WRAP - 300, tilt=WRAP - 9)
        self.judge = Judge(self.mem)

    def add(self, **totals):
        evidence = Evidence(self.mem, Memory.evidence)
        for name, added in totals.items():
            setattr(evidence, name, getattr(evidence, name) + added & WRAP)

    def play(self, seconds, sway_deg=0.3, **means):
        self.mem.run.armed, self.mem.run.fault = 1, 0
        for _ in range(round(2 * seconds)):
            tilt = fixed(Angle, math.radians(sway_deg)) ** 2 >> 4
            self.add(ticks=100, tilt=100 * tilt, **{name: 100 * mean for name, mean in means.items()})
            self.judge.review(5000)
        return self.judge.decision()

    def end(self, fault):
        self.mem.run.armed, self.mem.run.fault = 0, fault
        for _ in range(3):
            self.judge.review(5000)
        return self.judge.decision()

    @property
    def progress(self):
        return Progress.from_history(self.judge.known)


def test_spoiled_driving_is_harm_however_well_it_stands():
    script = Script()
    assert script.play(20) == script.play(10, asked=4000, missed=400) == PROMOTE
    for expected in (KEEP, KEEP, ROLL_BACK):
        script.play(20, asked=4000, missed=3200)
        assert script.play(30) == expected and script.judge.known.strikes[MOVING]


def test_a_table_whose_runs_keep_ending_in_shaking_is_harm():
    script = Script()
    decisions = [script.play(3) + script.end(fault) for fault in (STOPPED, PICKED_UP, SHAKING, SHAKING, SHAKING)]
    assert decisions == [KEEP] * 4 + [ROLL_BACK]


def test_a_table_that_was_spoiled_from_the_first_is_not_measured_against_itself():
    script = Script()
    script.judge.doubt()
    assert (script.play(45, 4), script.play(20, 4)) == (KEEP, ROLL_BACK)
    script.judge.rolled_back()
    assert script.play(100, 4) == PROMOTE  # the good table sways as much, so it is the robot


def test_a_novice_stays_one_until_it_has_stood_well_for_two_minutes():
    script = Script()
    script.judge.known.novice = 1
    for _ in range(10):
        assert (script.play(60), script.play(90, 5), script.end(FALLEN)) == (KEEP, KEEP, KEEP)
    assert script.play(120) == PROMOTE


def test_a_load_that_it_is_learning_to_carry_is_not_harm():
    script = Script()
    script.play(20, 0.2)
    assert [script.play(20, sway) for sway in (3, 2.6, 2.2, 1.9, 1.6, 1.3, 1)] == [KEEP] * 7


def test_a_table_that_has_lost_its_gains_is_not_good_and_then_is_harmful():
    script = Script()
    assert [script.play(20, sway) for sway in (0.6, 0.25, 0.6)] == [PROMOTE, PROMOTE, KEEP]
    assert script.play(65, 1.5) == ROLL_BACK


@pytest.mark.parametrize(("sway", "trend"), [(0.2, "steadier"), (0.4, "the same"), (0.6, "the same"), (1, "worse")])
def test_the_trend_is_of_the_recent_sway_against_the_first(sway, trend):
    script = Script()
    script.play(10, 0.5)
    assert str(script.progress) == "sway 0.50°, no falls"
    script.play(10, 0.5)
    script.play(60, sway)
    assert str(script.progress).startswith(f"{trend}: sway 0.50° to ")


def test_the_latest_trials_are_kept_with_their_length_and_their_end():
    script = Script()
    for number in range(1, 20):
        script.play(number / 2)
        script.end(FALLEN if number % 3 else STOPPED)
    script.play(7)
    expected = [Trial(number, number / 2, bool(number % 3)) for number in range(5, 20)] + [Trial(20, 7, False)]
    assert (script.progress.trials, script.progress.falls) == (expected, 13)


def test_the_curve_covers_a_run_of_any_length():
    script = Script()
    for sway in (0.8, 0.4):
        script.play(1280, sway)
    seconds, sways = zip(*script.progress.curve, strict=True)
    assert seconds[-1] == 2555 and sways == pytest.approx([0.8] * 8 + [0.4] * 8, abs=0.04)
