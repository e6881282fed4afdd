"""The robot's tick, between the drivers: `step`, then the motors get their outputs, then `finish`."""

from ..agent.learner import decide, learn, restart
from ..agent.memory import FELL
from ..dialect import micropython, ptr16
from ..records import address
from .estimator import sense
from .evidence import watch
from .faults import FALLEN, RUNAWAY
from .limits import limit
from .memory import DRIVE, TURN, Memory, clear
from .mixer import mix
from .notch import notch
from .robot_plan import RobotPlan
from .safety import check
from .shaking import check_shaking
from .slope import follow_slope


def stand_still(mem: Memory) -> None:
    mem.command.speed = mem.limits.speed = mem.state.speed_goal = 0
    mem.command.turn = mem.limits.turn = mem.state.turn_goal = 0


@micropython.viper
def arm(mem: Memory) -> None:
    """Start a run: here, facing this way, standing still."""
    restart(mem)
    mem.estimate.position = mem.estimate.heading = mem.estimate.yaw_slip = mem.estimate.disturbed = 0
    mem.estimate.placed = mem.slope.ahead = 0
    stand_still(mem)
    mem.run.battery = mem.run.countdown = mem.run.decided = mem.run.fault = 0
    clear(mem, address(mem.signs), address(mem.evidence) - address(mem.signs))  # the signs, the limits and the shaking
    mem.run.armed = 1


@micropython.viper
def disarm(mem: Memory) -> None:
    mem.run.armed = 0
    mem.run.output[0] = mem.run.output[1] = mem.run.duty[0] = mem.run.duty[1] = 0
    mem.state.last_drive = mem.state.last_turn = mem.estimate.trim = 0
    stand_still(mem)


@micropython.viper
def step(mem: Memory, plan: RobotPlan, cells: ptr16) -> None:
    """Estimate and check on every tick, and decide when a decision is due. A fault ends the run at once."""
    run = mem.run
    sense(mem, plan)
    if not run.armed:
        return
    if not run.fault:
        check(mem, plan)
        check_shaking(mem, plan)
    mem.paused = 1 if mem.evidence.worse | plan.frozen else 0
    if run.fault:
        if run.fault == FALLEN or run.fault == RUNAWAY:  # a catch that fails can end as either
            if run.decided:
                learn(mem, plan, cells)
            mem.outcome = FELL
            decide(mem, plan, cells)
            run.decided = 1
        disarm(mem)
    elif run.countdown > 0:
        run.countdown -= 1
    else:
        run.countdown = plan.decide_every - 1
        rate = mem.state.rate
        if plan.notch:
            notch(mem, plan, plan.decide_every)
        decide(mem, plan, cells)
        mem.state.rate = rate
        mix(mem, plan, mem.actuators[DRIVE].output, mem.actuators[TURN].output)
        run.decided = 1


@micropython.viper
def prepare(mem: Memory, plan: RobotPlan) -> None:
    """What changes too slowly to need every tick is brought up to date once for each decision."""
    limit(mem, plan)
    if mem.run.armed:
        follow_slope(mem, plan)


@micropython.viper
def finish(mem: Memory, plan: RobotPlan, cells: ptr16) -> None:
    """Learn, now that the motors have their duties. To share the work, that waits for the tick before a decision."""
    if mem.run.decided and not (mem.run.countdown and mem.run.armed):
        mem.run.decided = 0
        learn(mem, plan, cells)
        prepare(mem, plan)
    if mem.run.armed:
        watch(mem)
    else:
        limit(mem, plan)  # so that `status` can say what it could do
