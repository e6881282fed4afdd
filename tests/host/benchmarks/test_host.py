"""The host's benchmarks run, at a small size. Nothing here depends on how fast."""

import pytest

from teeter import TeeterError
from teeter.benchmarks.host import NAMES, describe, run
from teeter.robot_file import load_robot


@pytest.mark.accept_only
def test_each_runs_at_two_sizes():
    timings = run(None, load_robot("kit"), 0, scale=0.002)
    sizes = {}
    for timing in timings:
        assert timing.seconds > 0 and timing.per_second > 0
        sizes.setdefault(timing.name, []).append(timing.size)
    assert len(sizes) > len(NAMES) and len(describe(timings).splitlines()) == len(timings) + 1
    for name in ("train", "Pilot.step", "Balancer-v0"):
        assert sizes[name][1] == 10 * sizes[name][0]


def test_an_unknown_name_gets_the_list():
    with pytest.raises(TeeterError, match="tick, bicycle, train"):
        run("trian", load_robot("kit"), 0)
