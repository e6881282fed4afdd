"""Each fault, done to a balancing robot on the `sim` board and timed at its motor pins.

`pytest -rP` prints the times, and with `--accept` each is the worst of many robots and moments.
"""

import pytest
from support.workbench import workbench

from teeter.errors import TeeterError

both_ports = pytest.mark.parametrize("port", ["pico", "esp32"])


def run_away(bench):
    """A hand holds it at a lean and is dragged along. It is a runaway once the wheels reach half their free speed."""
    bench.world.hold(0.15)
    bench.board.run_until(lambda: bench.world.speed > 0.5, 1)


def stall(bench):
    bench.world.block_wheels()
    bench.world.hold(0.2)


def unplug(wheel):
    def inject(bench):
        bench.rig.encoders[wheel].unplugged = True
        bench.robot.drive(0.2)

    return inject


def to_imu(**states):
    return lambda bench: vars(bench.rig.imu).update(states)


def drop_every_other_tick(bench):
    began = bench.board.time
    for _ in range(12):
        bench.board.drop_ticks(1)
        bench.board.run(0.01)
    return began


# What is done (it may return when it began), the name that `status` must give it, and the seconds allowed.
FAULTS = {
    "picked up": (lambda bench: bench.world.lift(0.1), "picked_up", 0.5),
    "runaway": (run_away, "runaway", 0.5),
    "stall": (stall, "stalled", 1.0),
    "left encoder": (unplug(0), "left_encoder", 1.5),
    "right encoder": (unplug(1), "right_encoder", 1.5),
    "low battery": (lambda bench: setattr(bench.rig, "battery_v", 9.0), "low_battery", 1.1),
    "imu silent": (to_imu(silent=True), "imu_silent", 0.05),
    "imu holds sda": (lambda bench: bench.rig.imu.hold_sda(), "imu_silent", 0.05),
    "imu frozen": (to_imu(frozen=True), "imu_frozen", 0.05),
    "imu asleep": (lambda bench: bench.rig.imu.reset(), "imu_reset", 0.05),
    "imu gives noise": (to_imu(garbled_reads=20), "imu_garbled", 0.05),
    "ticks late": (lambda bench: bench.board.stall(0.035), "late_ticks", 0.05),
    "ticks missed": (drop_every_other_tick, "late_ticks", 0.15),
    "timer dead": (lambda bench: bench.board.drop_ticks(40), "late_ticks", 0.07),
    "exception": (lambda bench: bench.board.fail_tick(ZeroDivisionError()), "crashed", 0.05),
    "loop hung for a while": (lambda bench: bench.board.hang(0.6), "hung", 1.0),
}


@both_ports
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_cuts_the_motors_in_time_is_named_and_latches(fault, port, trained, count):
    inject, name, limit_s = FAULTS[fault]
    times = []
    for seed in range(count(1, 10)):
        with workbench(trained(), port, seed=seed) as bench:
            bench.balance()
            bench.board.run(0.003 + 0.001 * seed)
            began = inject(bench) or bench.board.time
            times.append(bench.seconds_to_off(began, limit_s))
            bench.rig.imu.silent = bench.rig.imu.frozen = False
            bench.rig.battery_v = None
            assert bench.stays_off()
            status = bench.robot.status()
            assert (status.last_stop, status.blockers, status.waits) == (name, [], ["latched"])
            assert [type(error) for error in bench.board.exceptions] == [ZeroDivisionError] * (fault == "exception")
            for encoder in bench.rig.encoders:
                encoder.unplugged = False
            bench.balance()
    print(f"{fault} on {port}: off in {max(times) * 1000:.0f} ms")


@both_ports
@pytest.mark.parametrize("way", [1, -1])
def test_a_fall_cuts_the_motors_within_50_ms(way, port, trained, count):
    times = []
    for seed in range(count(1, 10)):
        with workbench(trained(), port, seed=seed) as bench:
            bench.balance()
            bench.world.push(way * (1.5 + 0.05 * seed))
            assert bench.board.run_until(lambda: abs(bench.world.tilt) > 0.8, 1)
            fell = bench.board.time
            bench.board.run(3)  # it saves, and then has lain for long enough
            times.append(bench.rig.last_powered - fell)
            status = bench.robot.status()
            assert (status.last_stop, status.blockers, status.waits) == ("fallen", ["tilted"], [])
    assert -0.05 < min(times) <= max(times) <= 0.05
    print(f"fall on {port}: off in {max(times) * 1000:.0f} ms")


def test_a_fall_with_the_battery_switched_off_is_put_down_to_the_battery(trained):
    with workbench(trained()) as bench:
        bench.balance()
        bench.rig.battery_v = 0.0
        bench.world.push(0.2)
        bench.robot.wait(1.5)
        status = bench.robot.status()
        assert (status.last_stop, status.blockers) == ("low_battery", ["tilted", "low_battery"])


@pytest.mark.parametrize(
    ("imu", "port"),
    [("mpu6500", "pico"), ("lsm6dso", "esp32"), ("icm42688", "pico"), ("icm20948", "esp32"), ("bmi160", "pico")],
)
def test_other_imus_are_caught_resetting_too(imu, port, trained, count):
    """The MPU-6500 wakes by itself, at other ranges, so its readings look alive. An ICM-42688 never reads zero."""
    times = []
    for seed in range(count(1, 10)):
        with workbench(trained(), port, imu=imu, seed=seed) as bench:
            bench.balance()
            bench.rig.imu.reset()
            times.append(bench.seconds_to_off(bench.board.time, 0.05))
            assert bench.stays_off() and bench.robot.status().last_stop == (
                "imu_frozen" if imu == "icm42688" else "imu_reset"
            )
            bench.balance()
    print(f"{imu} reset on {port}: off in {max(times) * 1000:.0f} ms")


@pytest.mark.accept_only
def test_the_hard_catches_of_a_light_fast_robot_are_no_fault_of_its_imu(trained):
    """Its gyro jumps the most, and its accelerometer passes 1.5 g."""
    with workbench(trained("edumip"), robot="edumip") as bench:
        bench.balance()
        for step in range(3, 30):
            bench.world.push((-1) ** step * 0.025 * step)
            bench.robot.wait(2)
            if not bench.robot.status().armed:
                break
        assert step > 6 and bench.robot.status().last_stop in ("fallen", "runaway")


@both_ports
@pytest.mark.parametrize("kind", ["bad_reads", "garbled_reads"])
def test_bad_reads_now_and_then_do_not_drop_it(kind, port, trained, count):
    with workbench(trained(), port) as bench:
        bench.balance()
        reads = count(20, 1000)
        for _ in range(reads):
            setattr(bench.rig.imu, kind, 1)
            bench.board.run(0.103)
            assert abs(bench.world.tilt) < 0.1
        bench.assert_standing()
        assert 0.9 * reads <= bench.robot.status().imu_errors <= 1.1 * reads


@both_ports
def test_a_late_or_missed_tick_is_counted_and_does_not_drop_it(port, trained):
    with workbench(trained(), port) as bench:
        bench.balance()
        bench.board.stall(0.015)
        bench.robot.wait(0.5)
        bench.board.drop_ticks(2)
        bench.robot.wait(0.5)
        bench.assert_standing()
        assert bench.robot.status().late_ticks == 2


@both_ports
def test_sda_held_low_at_boot_is_clocked_free(port, trained):
    with workbench(trained(), port, prepare=lambda rig: rig.imu.hold_sda(9)) as bench:
        assert bench.robot.status().imu == "MPU-6050"
        bench.balance()


@both_ports
@pytest.mark.parametrize(
    ("name", "broken", "mended"),
    [
        ("i2c_stuck", {"sda_clocks": float("inf")}, {"sda_clocks": 0}),
        ("no_imu", {"silent": True}, {"silent": False}),
        ("unknown_imu", {"identity": 0x11}, {"identity": 0x68}),
    ],
)
def test_an_imu_that_cannot_start_is_named_and_found_once_mended(name, broken, mended, port, trained):
    def put(rig, states):
        vars(rig.imu).update(states)
        rig.imu.reset()

    with workbench(trained(), port, prepare=lambda rig: put(rig, broken)) as bench:
        assert bench.stays_off() and bench.robot.status().blockers == [name]
        assert ("id 0x11 in register 0x75" in bench.robot.status().imu_problem) == (name == "unknown_imu")
        with pytest.raises(TeeterError, match="will not arm"):
            bench.robot.arm()
        put(bench.rig, mended)
        assert bench.stays_off()
        bench.lay_down_and_stand_up()
        assert bench.arms_itself()


@both_ports
@pytest.mark.parametrize("in_tick", [False, True])
def test_ctrl_c_anywhere_ends_at_the_prompt_with_the_motors_off(in_tick, port, trained, count):
    """Sample mode strides over the branches that --accept takes one by one."""
    times = []
    for branches in range(0, 24 if in_tick else 120, count(9 if in_tick else 47, 1)):
        with workbench(trained(), port) as bench:
            bench.balance()
            board, boots = bench.board, bench.board.boots
            board.interrupt(branches, in_tick)
            assert board.run_until(lambda board=board: board.processor.trap is None, 1)
            times.append(bench.seconds_to_off(board.time, 0.05))
            assert bench.stays_off() and board.at_repl and board.boots == boots
            assert not any(bench.rig.pins[pin] for name, pin in bench.rig.named_pins.items() if "pwm" in name)
    print(f"Ctrl-C on {port}: off in {max(times) * 1000:.0f} ms")


@both_ports
def test_an_exception_at_any_branch_of_the_tick_is_survived(port, trained, count):
    with workbench(trained(), port) as bench:
        for branches in range(0, 24, count(5, 1)):
            bench.balance()
            bench.board.fail_tick(MemoryError(), branches)
            assert bench.board.run_until(lambda: bench.board.processor.trap is None, 1)
            bench.seconds_to_off(bench.board.time, 0.05)
            bench.robot.wait(1)
            assert bench.robot.status().last_stop == "crashed"


@both_ports
def test_a_soft_reset_with_no_warning_leaves_the_motors_off(port, trained):
    with workbench(trained(), port, settings={"auto_arm": 0}) as bench:
        bench.balance()
        since = bench.board.time
        bench.board.soft_reset()
        print(f"soft reset on {port}: off in {bench.seconds_to_off(since, 0.5) * 1000:.0f} ms")
        assert bench.stays_off()
        bench.connect()
        bench.balance()


@both_ports
@pytest.mark.parametrize("native", [False, True])
def test_a_loop_that_hangs_for_good_is_reset_and_does_not_arm_itself(native, port, trained):
    with workbench(trained(), port) as bench:
        bench.balance()
        bench.board.run(0.003)  # until the last reply has gone, for which a write to USB may wait
        boots = bench.board.boots
        bench.board.hang(native=native)
        print(f"hung loop on {port}: off in {bench.seconds_to_off(bench.board.time, 1.0) * 1000:.0f} ms")
        assert bench.stays_off() and bench.board.boots == boots + 1
        bench.connect()
        last = bench.rig.last_powered
        bench.lay_down_and_stand_up()
        assert bench.stays_off() and bench.rig.last_powered == last
        status = bench.robot.status()
        assert (status.last_stop, status.waits) == ("watchdog_reset", ["after_watchdog"])
        bench.balance()


@both_ports
def test_the_clock_wrapping_changes_nothing(port, trained):
    ends = []
    wrapping_us = (2**30 // 1000 - 3000) * 1000
    for start_ticks_us in (wrapping_us - 102_400_000, wrapping_us):  # so that ticks_ms and the LED keep their phase
        with workbench(trained(), port, start_ticks_us=start_ticks_us) as bench:
            bench.balance()
            assert bench.board.time < 3
            bench.robot.wait(3)
            bench.assert_standing()
            assert bench.robot.status().late_ticks == 0
            ends.append((bench.world.tilt, bench.world.position))
    assert ends[0] == ends[1]


@both_ports
def test_it_drives_through_the_encoders_wrapping(port, trained):
    """The wheels are first spun by hand to just short of where 16 signed bits, and an ESP32's counter, run out."""
    with workbench(trained(), port, settings={"auto_arm": 0}) as bench:
        for _ in range(240):
            for wheel in (0, 1):
                bench.world.turn_wheel(wheel, 0.1)
            bench.board.run(0.005)
        bench.robot.wait(1)
        assert all(31000 < encoder.position < 32000 for encoder in bench.rig.encoders)
        bench.balance()
        for _ in range(10):
            bench.robot.drive(0.2)
            bench.robot.wait(0.3)
            assert abs(bench.world.tilt) < 0.15
        bench.assert_standing()
        assert all(encoder.position > 33000 for encoder in bench.rig.encoders)
