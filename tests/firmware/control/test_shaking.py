"""Hard shaking that goes on ends the run, and gives its frequency."""

import math

import pytest

from teeter import empty_table
from teeter_firmware.control.faults import SHAKING
from teeter_firmware.control.memory import new_memory
from teeter_firmware.control.robot_plan import Frequency
from teeter_firmware.control.shaking import check_shaking
from teeter_firmware.records import fixed, real
from teeter_firmware.units import Rate


def shaken(size, hz, seconds, rests=False):
    mem, plan = new_memory(), empty_table("kit").plan
    for tick in range(200 * seconds):
        resting = rests and tick % 1000 > 900
        mem.state.rate = fixed(Rate, size * math.sin(math.tau * hz * tick / 200) * (not resting))
        check_shaking(mem, plan)
        if mem.run.fault:
            break
    return mem


@pytest.mark.parametrize("hz", [3, 20, 45])
def test_it_gives_up_after_eight_seconds(hz):
    mem = shaken(3, hz, 9)
    assert mem.run.fault == SHAKING and real(Frequency, mem.shaking.frequency) == pytest.approx(hz, rel=0.05)


@pytest.mark.parametrize(("size", "seconds", "rests"), [(3, 7, False), (1.2, 20, False), (3, 20, True)])
def test_shaking_that_is_brief_or_mild_is_left_to_learning(size, seconds, rests):
    assert not shaken(size, 10, seconds, rests).run.fault
