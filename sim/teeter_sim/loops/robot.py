"""The firmware's tick against the physics, with no board between them: millions of ticks a second."""

import math
from typing import Any

import numpy as np

from teeter_firmware.agent.plan import STATES
from teeter_firmware.control.estimator import sense
from teeter_firmware.control.memory import Memory, State
from teeter_firmware.control.mixer import mix
from teeter_firmware.control.notch import notch
from teeter_firmware.control.robot_plan import RobotPlan
from teeter_firmware.control.tick import arm, disarm, finish, prepare, step
from teeter_firmware.records import declared, fixed
from teeter_firmware.units import ONE, Force, GyroStep
from teeter_sim.jit import kernel, pointer
from teeter_sim.physics.robot import GRAVITY, advance, encoder, imu

# Linear feedback has a row of gains each for drive and turn: on the states, then on two integrals. Last comes the
# most duty that speed and position together may ask for.
POSITION_INTEGRAL, HEADING_INTEGRAL, DRIFT_LIMIT = STATES, STATES + 1, STATES + 2
NO_GAINS = np.zeros((0, STATES + 3))
TOTALS = 9  # that `tally` keeps: the count, five sums of squares, the sum of the tilt, and the last two duties


@kernel
def _reading(value: float) -> int:
    return math.floor(min(max(value, -32768.0), 32767.0) + 0.5)


@kernel
def load_sample(mem: Memory, gyro: Any, accel: Any, counts: Any, volts: float) -> None:
    """Write a sample as an IMU, two encoders and an ADC would give it."""
    for axis in range(3):
        mem.sample.gyro[axis] = _reading(gyro[axis] * declared(GyroStep).scale / mem.settings.gyro_step)
        mem.sample.accel[axis] = _reading(accel[axis] * (fixed(Force, 1) / GRAVITY))
    mem.sample.counts[0] = counts[0] & 65535
    mem.sample.counts[1] = counts[1] & 65535
    mem.sample.battery = int(min(max(volts * 1000, 0.0), 65535.0))


@kernel
def begin(memory: Any) -> None:
    """Arm, at rest, with the tilt to be taken from the next sample."""
    mem = Memory(pointer(memory))
    disarm(mem)
    mem.estimate.started = 0
    arm(mem)


@kernel
def pilot_step(memory: Any, words: Any, halves: Any, gyro: Any, accel: Any, counts: Any, volts: float) -> Any:
    """One whole tick on a sample in SI units. Returns the left and the right duty."""
    mem, plan, cells = Memory(pointer(memory)), RobotPlan(pointer(words)), pointer(halves)
    load_sample(mem, gyro, accel, counts, volts)
    step(mem, plan, cells)
    finish(mem, plan, cells)
    return mem.run.duty[0] / ONE, mem.run.duty[1] / ONE


@kernel
def yardstick_step(
    memory: Any, words: Any, gains: Any, integrals: Any, gyro: Any, accel: Any, counts: Any, volts: float
) -> Any:
    """The same for linear feedback, with the agent's estimator and other aids. It never runs on a board."""
    mem, plan = Memory(pointer(memory)), RobotPlan(pointer(words))
    load_sample(mem, gyro, accel, counts, volts)
    sense(mem, plan)
    rate = mem.state.rate
    if plan.notch:
        notch(mem, plan, 1)
    drive = gains[0, POSITION_INTEGRAL] * integrals[0]
    turn = gains[1, HEADING_INTEGRAL] * integrals[1]
    for state in range(STATES):
        drive += gains[0, state] * mem.values[state]
        turn += gains[1, state] * mem.values[state]
    drift = gains[0, State.speed] * mem.state.speed + gains[0, State.position] * mem.state.position
    drive += min(max(drift, -gains[0, DRIFT_LIMIT]), gains[0, DRIFT_LIMIT]) - drift
    if abs(drive) + abs(turn) < 1:  # no wind-up
        integrals[0] += mem.state.position
        integrals[1] += mem.state.heading
    mem.state.rate = rate
    mix(mem, plan, round(min(max(drive, -1.0), 1.0) * ONE), round(min(max(turn, -1.0), 1.0) * ONE))
    mem.run.countdown = (mem.run.countdown + 1) % plan.decide_every
    if not mem.run.countdown:
        prepare(mem, plan)
    if abs(mem.state.tilt) > mem.settings.fall_tilt:
        disarm(mem)
    return mem.run.duty[0] / ONE, mem.run.duty[1] / ONE


@kernel
def tally(totals: Any, tilt: float, position: float, heading: float, left: float, right: float, every: int) -> None:
    """Count a tick, and add the squares of tilt, position, heading and duty, and of the duty's change over `every`."""
    for index, square in enumerate((1.0, tilt**2, position**2, heading**2, (left**2 + right**2) / 2)):
        totals[index] += square
    totals[6] += tilt
    if totals[0] % every == 0:
        if totals[0] > every:
            totals[5] += every * ((left - totals[7]) ** 2 + (right - totals[8]) ** 2) / 2
        totals[7], totals[8] = left, right


@kernel
def run(
    worlds: Any, memory: Any, words: Any, halves: Any, gains: Any, integrals: Any, sensed: bool, ticks: int, totals: Any
) -> int:
    """Tick until the robot is disarmed, or `ticks` times. Returns how many ticks it was still armed after."""
    w, mem, plan = worlds[0], Memory(pointer(memory)), RobotPlan(pointer(words))
    steps = int(plan.period_us * 1e-6 / w.step + 0.5)
    for done in range(ticks):
        gyro, accel = (imu(w, 0), imu(w, 1), imu(w, 2)), (imu(w, 3), imu(w, 4), imu(w, 5))
        counts, volts = (encoder(w, 0), encoder(w, 1)), w.volts if sensed else 0.0
        if len(gains):
            w.duty[0], w.duty[1] = yardstick_step(memory, words, gains, integrals, gyro, accel, counts, volts)
        else:
            w.duty[0], w.duty[1] = pilot_step(memory, words, halves, gyro, accel, counts, volts)
        if not mem.run.armed:
            return done
        advance(w, steps)
        tally(totals, w.tilt, w.position, w.heading, w.duty[0], w.duty[1], plan.decide_every)
    return ticks
