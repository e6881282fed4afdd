"""Puts the IMU's bytes into the sample, and detects an IMU that has frozen, reset or sent noise.

It is here and not in `safety` because it relies on a real IMU's noise, which another simulator's may lack.
"""

from ..arithmetic import clamp, magnitude
from ..control.faults import IMU_FROZEN, IMU_GARBLED, IMU_RESET
from ..control.memory import Memory
from ..dialect import const, micropython, ptr8
from ..records import Array, Record, field, fixed
from ..units import LIMIT, Angle, Flag, Force

MAX_JUMP = const(8192)  # gyro steps from one tick to the next, over three axes: 4.4 rad/s
MAX_REPEATS = const(2)  # a 208 Hz IMU under a 500 Hz tick gives each sample up to three times
MAX_DOUBLED = const(3)
DOUBLED_BAND = const(3 * fixed(Force, 1) // 8)
DOUBLED_TILT = const(fixed(Angle, 0.25))  # at a greater lean, a hard catch can also show 2 g


class History(Record):
    last: Array[int] = field(length=6)  # the six words as they were last read
    believed: Array[int] = field(length=6)  # and as they were last passed on
    failed: Flag  # the last read raised an error
    battery_skipped: Flag  # by the last tick
    repeats: int  # samples in a row that are the same
    doubled: int  # samples in a row that show 2 g upwards
    verdict: int  # the fault that the last sample shows, or 0


@micropython.viper
def take_sample(mem: Memory, history: History, data: ptr8, layout: ptr8) -> bool:
    """Returns whether the sample is good. A garbled one is replaced by the last good one.

    An IMU that has reset is asleep and reads zero or, if it wakes by itself, has half the accelerometer's range.
    """
    changed = present = from_last = from_believed = 0
    for word in range(6):
        value = ((data[layout[2 * word]] << 8 | data[layout[2 * word + 1]]) ^ 32768) - 32768
        mem.sample.imu[word] = value
        step = value - history.last[word]
        history.last[word] = value
        changed |= step
        present |= value
        if word < 3:
            from_last += magnitude(step)
            step = value - history.believed[word]
            from_believed += magnitude(step)

    if not present or (from_last > MAX_JUMP and from_believed > MAX_JUMP):
        for word in range(6):
            mem.sample.imu[word] = history.believed[word]
        history.verdict = IMU_GARBLED if present else IMU_RESET
        return False
    for word in range(6):
        history.believed[word] = mem.sample.imu[word]

    for axis in range(3):
        mem.sample.accel[axis] = clamp(mem.sample.accel[axis] - mem.settings.accel_offset[axis], LIMIT)

    up = mem.sample.accel[magnitude(mem.settings.mount[2]) - 1]
    up = magnitude(up) - 2 * fixed(Force, 1)
    doubled = magnitude(up) < DOUBLED_BAND and magnitude(mem.state.tilt) < DOUBLED_TILT
    history.doubled = history.doubled + int(history.doubled <= MAX_DOUBLED) if doubled else 0
    history.repeats = 0 if changed else history.repeats + int(history.repeats <= MAX_REPEATS)
    verdict = IMU_RESET if history.doubled > MAX_DOUBLED else 0
    if history.repeats > MAX_REPEATS:
        verdict = IMU_FROZEN
    history.verdict = verdict
    return verdict == 0
