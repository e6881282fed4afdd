"""What a robot's table says of its robot, and the estimator's constants. Stored tables rely on where each lies."""

from typing import Annotated

from ..agent.plan import Plan
from ..records import Q, field
from ..units import LIMIT, Duty, FineHeading, FineLength, Flag, Length, Millivolts, Seconds, Speed

# Each of these has been multiplied by the period of the tick.
Lever = Annotated[int, Q(21, "m s", 0, LIMIT)]
Pull = Annotated[int, Q(18, "m/s per rad", 0, LIMIT)]
PositionGain = Annotated[int, Q(15, "", 0, LIMIT)]
SpeedGain = Annotated[int, Q(12, "1/s", 0, LIMIT)]
TrimGain = Annotated[int, Q(14, "rad/m", 0, LIMIT)]

Gain = Annotated[int, Q(8, "", 0, 256)]
Frequency = Annotated[int, Q(4, "Hz", 0, 250 << 4)]


class RobotPlan(Plan):
    step: Seconds = field(0.001, 0.010003, at=Plan.for_task)  # the period of the tick
    count_travel: FineLength  # how far the axle moves for one count of one wheel
    count_yaw: FineHeading  # how far it turns for the same
    count_limit: int = field(1, LIMIT)  # the most counts that one wheel is believed to make in a tick
    lever: Lever  # the height above the ground of the point whose speed is estimated
    pull: Pull  # that point's acceleration for one radian of tilt
    position_gain: PositionGain  # how much of the slip corrects each estimate
    speed_gain: SpeedGain
    trim_gain: TrimGain
    slip_limit: FineLength = field(0, 2 - 2**-14)  # more slip than this is a push, a hand or a lift
    leash: FineLength = field(0, 2 - 2**-14)  # the reference is dragged along rather than left further behind
    nominal_battery: Millivolts = field(1, 50)  # the voltage at which a duty means what it says
    free_speed: Speed = field(0)  # of an unloaded wheel's rim, at full duty and that voltage
    cruise: Duty = field(0, 1)  # the share of that at which it may be driven; 0 for a cautious share

    calming: Gain = field(0, 0.9375)  # of an earlier release: see `storage.migration`
    notch: Frequency  # 0 for none
    frozen: int = field(0, LIMIT, at=Plan.for_task[17])  # if it is not 0, the table does not learn

    # Twice the IMU's height above the axle, plus the wheel's radius; 0 if not known.
    imu_lever: Length = field(-2, 2, at=Plan.for_task[21])
    missing_phases: int = field(0, 2)  # of each encoder's two
    stepper: Flag  # an output is an acceleration, and not a duty
