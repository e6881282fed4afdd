"""When the motors may run: the states of arming, and the one table that moves between them.

The motors start only when a person means it. That is the `arm` command, or one gesture: the robot lies at rest, and
is then stood up and held still. Whatever happens in between, such as a job from the host, undoes the gesture.
"""

from ..control.faults import AUTO_ARM_OFF, REFUSALS, ROLLING, TILTED
from ..dialect import const

# The states. Each is one bit, so that a row of the table can name several.
LOCKED = const(1)  # waits to be laid down. The board starts here
READY = const(2)  # has been laid down, and waits to be stood up
WARNING = const(4)  # the LED flickers: it is about to arm
HALTED = const(8)  # was stopped and may have toppled, which must not count as being laid down
RESTARTED = const(16)  # the board starts here after a crash, and only a command starts the motors
BALANCING = const(32)
JOGGING = const(64)  # calibration is turning the wheels

SELF_ARMING = const(LOCKED | READY | WARNING)
MOTORS_OFF = const(SELF_ARMING | HALTED | RESTARTED)

# The conditions are one bit each too. The low bits are the reasons for not arming, in `control.faults`.
UNFIT = const(REFUSALS & ~(TILTED | ROLLING) | AUTO_ARM_OFF)  # standing it up would not be enough

ARM_COMMAND = const(1 << 16)
STOP_COMMAND = const(1 << 17)
JOG_COMMAND = const(1 << 18)
HOST_JOB = const(1 << 19)  # a job has begun, gone a step further or ended
FALL = const(1 << 20)
FAULT = const(1 << 21)  # any other end of a run or a jog

LAID_DOWN = const(1 << 22)  # `posture` finds these
HELD_UPRIGHT = const(1 << 23)
NOT_HELD = const(1 << 24)
WARNING_OVER = const(1 << 25)
CARRIED_OFF = const(1 << 26)

# The first row that fits is taken. It fits if any of its triggers is present, and none of its blockers.
# fmt: off
TRANSITIONS = (
    # from            triggers                                 blockers         to
    (BALANCING,       FALL,                                    0,               LOCKED),
    (BALANCING,       STOP_COMMAND | FAULT | HOST_JOB,         0,               HALTED),
    (JOGGING,         STOP_COMMAND | FAULT | FALL | HOST_JOB,  0,               LOCKED),
    (MOTORS_OFF,      ARM_COMMAND,                             REFUSALS,        BALANCING),
    (MOTORS_OFF,      JOG_COMMAND,                             0,               JOGGING),
    (SELF_ARMING,     STOP_COMMAND | FAULT,                    UNFIT | TILTED,  LOCKED),
    (SELF_ARMING,     STOP_COMMAND | FAULT,                    0,               HALTED),
    (HALTED,          HELD_UPRIGHT,                            0,               LOCKED),
    (LOCKED,          LAID_DOWN,                               UNFIT,           READY),
    (READY | WARNING, HOST_JOB | UNFIT | CARRIED_OFF,          0,               LOCKED),
    (READY,           HELD_UPRIGHT,                            0,               WARNING),
    (WARNING,         NOT_HELD,                                0,               READY),
    (WARNING,         WARNING_OVER,                            REFUSALS,        BALANCING),
)
# fmt: on

# What the host is having the board do. During any job but IDLE, the reasons for not arming include BUSY.
IDLE = const(0)
CALIBRATING = const(1)
UPLOADING = const(2)
HIL = const(3)


def next_state(state: int, conditions: int) -> int:
    for row in TRANSITIONS:
        if state & row[0] and conditions & row[1] and not conditions & row[2]:
            return row[3]
    return state
