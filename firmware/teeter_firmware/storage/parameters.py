"""What the host may change, and the values that were last saved. Units and ranges come from the records."""

from typing import Any

from ..agent.plan import Plan
from ..control.memory import Memory
from ..control.robot_plan import RobotPlan
from ..control.writes import PLAN
from ..dialect import const
from ..records import declared
from ..runtime.timer import TickTimer

# A row: name, group, address, lowest and highest integer, and then either a unit and the fraction bits, or choices.
# Those are a label for each integer, or one of the usual kinds: "switch", "sign" or "axis". The last two have no 0.
NAME = const(0)
GROUP = const(1)
ADDRESS = const(2)
LOW = const(3)
HIGH = const(4)
UNIT = const(5)

OWN = const("program.")  # in the settings file, this comes before the names of the program's parameters


def row_of(name: str, group: str, field: Any, choices: Any = None) -> tuple:
    """Worked out when the firmware is built. A field of the plan is given as (PLAN, field)."""
    base, field = field if isinstance(field, tuple) else (0, field)
    number = declared(field)
    kind = (choices,) if choices else (number.unit, number.bits)
    return (name, group, base + field, number.low, number.high) + kind


SETTINGS = const(
    (
        row_of("learning", "learning", Memory.learning, "switch"),
        row_of("balance_point", "limits", Memory.settings.balance_point),
        row_of("fall_tilt", "limits", Memory.settings.fall_tilt),
        row_of("duty_limit", "limits", Memory.settings.duty_limit),
        row_of("low_battery", "limits", Memory.settings.low_battery),
        row_of("auto_arm", "limits", Memory.settings.auto_arm, "switch"),
        row_of("calibrated", "calibration", Memory.settings.calibrated, "switch"),
        row_of("mount_x", "calibration", Memory.settings.mount[0], "axis"),
        row_of("mount_y", "calibration", Memory.settings.mount[1], "axis"),
        row_of("mount_z", "calibration", Memory.settings.mount[2], "axis"),
        row_of("encoders_swapped", "calibration", Memory.settings.encoders_swapped, "switch"),
        row_of("count_sign_left", "calibration", Memory.settings.count_sign[0], "sign"),
        row_of("count_sign_right", "calibration", Memory.settings.count_sign[1], "sign"),
        row_of("motors_swapped", "calibration", Memory.settings.motors_swapped, "switch"),
        row_of("motor_sign_left", "calibration", Memory.settings.motor_sign[0], "sign"),
        row_of("motor_sign_right", "calibration", Memory.settings.motor_sign[1], "sign"),
        row_of("deadband_left", "calibration", Memory.settings.deadband[0]),
        row_of("deadband_right", "calibration", Memory.settings.deadband[1]),
        row_of("accel_offset_x", "calibration", Memory.settings.accel_offset[0]),
        row_of("accel_offset_y", "calibration", Memory.settings.accel_offset[1]),
        row_of("accel_offset_z", "calibration", Memory.settings.accel_offset[2]),
        row_of("pitch_bias", "calibration", Memory.settings.pitch_bias),
        row_of("yaw_bias", "calibration", Memory.settings.yaw_bias),
    )
)
OF_A_TABLE = const(
    (
        row_of("alpha", "learning", (PLAN, Plan.alpha)),
        row_of("gamma", "learning", (PLAN, Plan.gamma)),
        row_of("lambda", "learning", (PLAN, Plan.lambda_)),
        row_of("epsilon", "learning", (PLAN, Plan.epsilon)),
        row_of("shared_alpha", "learning", (PLAN, Plan.shared_alpha)),
        row_of("shrink", "learning", (PLAN, Plan.shrink)),
        row_of("algorithm", "learning", (PLAN, Plan.algorithm), ("sarsa", "q")),
        row_of("traces", "learning", (PLAN, Plan.accumulating), ("replacing", "accumulating")),
        row_of("reach", "learning", (PLAN, Plan.reach)),
        row_of("notch_hz", "learning", (PLAN, RobotPlan.notch)),
    )
)


def allows(row: tuple, value: int) -> bool:
    return row[LOW] <= value <= row[HIGH] and (value != 0 or row[-1] not in ("sign", "axis"))


class Parameters:
    """Settings are saved in a file of their own, and the table's parameters in the table."""

    def __init__(self, timer: TickTimer) -> None:
        self.timer = timer
        self.table_edited = False  # one of the table's parameters has changed; the keeper clears this
        self.rows: tuple = SETTINGS
        self.own_rows: tuple = ()  # of the user's program
        self.saved: dict[int, int] = {}  # by address
        self.own_saved: dict[str, list] = {}  # by name, for any program: lowest, highest, fraction bits if any, value

    def add_own(self, row: tuple, default: int) -> None:
        """Offer a parameter of the user's program. A value saved under its name holds while its range is the same."""
        saved = self.own_saved.get(OWN + row[NAME], [])
        if len(saved) == len(row) - 3:
            shift = row[-1] - saved[2] if len(saved) == 4 else 0  # it may have been saved in coarser steps
            if 0 <= shift < 30 and all(abs((saved[end] << shift) - row[LOW + end]) < 1 << shift for end in (0, 1)):
                default = max(row[LOW], min(saved[-1] << shift, row[HIGH]))
        self.saved[row[ADDRESS]] = self.timer.mem[row[ADDRESS]] = default
        self.own_rows += (row,)
        self.list_rows()

    def list_rows(self) -> None:
        """Call when the program's parameters or values change. The description is rewritten if `rows` is new."""
        self.rows = tuple([row for row in self.rows if row[GROUP] != "program"]) + self.own_rows

    def change(self, address: int, value: int) -> None:
        """Post a write, unless it would change nothing."""
        if self.timer.value(address) != value:
            self.timer.post(address, value)
            self.table_edited = self.table_edited or address >= PLAN

    def revert(self, calibration_too: bool, first_address: int = 0) -> None:
        for row in self.rows:
            if row[ADDRESS] >= first_address and (calibration_too or row[GROUP] != "calibration"):
                self.change(row[ADDRESS], self.saved[row[ADDRESS]])
        self.timer.commit()
