"""Parameters, driving, calibration and hil modes, ports, and the commands."""

import errno
import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
import serial
from support.running import board_with, cells, edited, grown, learn, running, small_table

import teeter
from teeter import TeeterError
from teeter.link import ports, transfers
from teeter.link.requests import Refusal, pack
from teeter_firmware.agent.plan import Plan
from teeter_firmware.control import writes
from teeter_firmware.control.memory import Memory
from teeter_firmware.link import protocol
from teeter_firmware.records import fixed, size
from teeter_firmware.units import Force
from teeter_sim.board.serve import Server
from teeter_sim.rig import Rig


@pytest.fixture
def table():
    return small_table()


def test_every_parameter_takes_the_ends_of_its_range_and_the_board_refuses_beyond(table):
    with running(table) as robot:
        assert {"alpha", "gamma", "lambda", "epsilon", "algorithm", "learning", "balance_point"} < set(robot.get())
        assert any(each.group == "reward" and "." in each.name for each in robot.parameters.values())
        for name, parameter in robot.parameters.items():
            for value in parameter.choices or (parameter.low, parameter.high):
                robot.set(name, value)
                assert name.endswith("bias") or robot.get(name) == value
            for integer in (parameter.integers.start - 1, parameter.integers.stop):
                with pytest.raises(Refusal) as refusal:
                    robot.link.ask(protocol.SET, pack(robot.description.edition, parameter.address, integer))
                assert refusal.value.code == protocol.OUT_OF_RANGE


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("alhpa", 0.1, r"Did you mean alpha\?"),
        ("zzz", 0.1, "It has: alpha, gamma"),
        ("alpha", 1.5, "board refused alpha = 1.5: its range is 0 to 1"),
        ("alpha", 1e300, "its range is 0 to 1"),
        ("alpha", "nan", "must be a number"),
        ("alpha", "a lot", "must be a number"),
        ("algorithm", "pid", "must be sarsa or q"),
        ("count_sign_left", 0, "must be -1 or 1"),
    ],
)
def test_a_bad_setting_is_named_and_none_of_its_batch_is_taken(table, name, value, message):
    with running(table) as robot:
        before = robot.get()
        everything = {key: before[key] for key in before if key != name} | {"gamma": 0.125}
        for batch in ({"gamma": 0.125}, everything):
            with pytest.raises(TeeterError, match=message):
                robot.update(batch | {name: value})
        assert robot.get("gamma") == before["gamma"]


def test_values_may_be_typed_as_text(table):
    with running(table) as robot:
        robot.update({"learning": "Off", "algorithm": "SARSA", "mount_x": "y", "motor_sign_left": "-1", "alpha": "0.1"})
        found = robot.get()
        assert (found["learning"], found["algorithm"], found["mount_x"]) == (False, "sarsa", "+y")
        assert (found["motor_sign_left"], found["alpha"]) == (-1, 0.1)


@pytest.mark.parametrize("board", ["pico-tb6612", "esp32-tb6612"])
def test_changes_land_together_within_50_ms_while_armed_and_can_be_reverted(table, board):
    with running(table, board=board) as robot, robot.stream() as stream:
        before = robot.get()
        robot.arm()
        waits = []
        for step in range(1, 11):
            stream.read(0.033)
            start = robot.time
            robot.update({"alpha": step / 128, "gamma": step / 16})
            waits.append(robot.time - start)
            first, second = stream.read(0.1).events
            assert (first.tick, first.address, first.value) == (second.tick, writes.PLAN + Plan.alpha, 256 * step)
        print(f"{board}: acknowledged after at most {max(waits) * 1000:.0f} ms")
        assert max(waits) <= 0.05
        for refused in (lambda: robot.set("motors_swapped", True), robot.save, robot.download):
            with pytest.raises(TeeterError, match="stop it first"):
                refused()
        robot.revert()
        assert (robot.get("alpha"), robot.get("gamma")) == (before["alpha"], before["gamma"])


def test_a_drive_command_holds_for_half_a_second(table):
    with running(table) as robot, robot.stream() as stream:
        robot.arm()
        robot.drive(0.125, -0.5)
        events = [event for event in stream.read(1).events if event.address == Memory.command.speed]
        assert [event.value for event in events] == [1024, 0]
        assert (events[1].tick - events[0].tick) * stream.period_s == pytest.approx(0.5, abs=0.015)
        with pytest.raises(TeeterError, match="limits"):
            robot.drive(5, 0)


def test_calibration_jogs_each_motor_briefly_never_arms_and_keeps_only_what_is_saved(table):
    with running(table) as robot:
        rig = robot.board.rig
        rig.world.lift()
        with pytest.raises(TeeterError, match="wrong mode"):
            robot.jog(0.5, 0)
        with robot.calibration():
            robot.set("deadband_left", 0.125)
            robot.save()
            robot.update({"deadband_left": 0.25, "auto_arm": True})
            robot.jog(0.5, -0.25)
            robot.wait(0.2)
            assert rig.duties == pytest.approx((0.5, -0.25), abs=0.01)
            robot.wait(0.15)
            assert not rig.powered
            with pytest.raises(TeeterError, match="calibrating"):
                robot.arm()
            robot.wait(2.5)
            assert robot.status().state == "calibrating"
        assert (robot.get("deadband_left"), robot.status().state) == (0.125, "idle")


def test_a_new_connection_ends_what_the_last_one_left_going(table):
    with running(table) as robot:
        forgotten = robot.hil(edited(table, {Plan.alpha: 7}))
        forgotten.__enter__()
        again = teeter.connect(robot.board)
        assert again.status().state == "idle"
        assert again.download() == table


def test_hil_runs_the_tick_with_no_imu_and_no_pins_and_leaves_no_trace(table):
    with running(table, rig=Rig()) as robot:
        files, operations = dict(robot.board.files), robot.board.flash.operations
        with robot.hil(grown(table, len(table) + 400)) as hil:
            assert len(hil.memory()) == 4 * size(Memory)
            hil.write([(writes.ARM, 0), (Memory.sample.accel[0], -1000), (Memory.sample.accel[2], fixed(Force, 1))])
            steps = [hil.step([(Memory.sample.gyro[1], 20 * tick)]) for tick in range(20)]
            assert all(step.armed for step in steps)
            assert any(step.outputs != (0, 0) for step in steps)
            assert cells(hil.table())[:-400] != cells(table)
            with pytest.raises(TeeterError, match="refused"):
                hil.write([(size(Memory), 1)])
        assert robot.board.rig.last_powered is None
        assert robot.download() == table
        assert (dict(robot.board.files), robot.board.flash.operations) == (files, operations)
        assert robot.get("calibrated")


def test_hil_that_is_refused_puts_the_robots_own_table_back(table):
    with running(table) as robot:
        learned = learn(robot)
        with pytest.raises(Refusal):
            transfers.send(robot.link, table[:-4] + b"????", protocol.HIL_TABLE)
        assert robot.download() == learned


def listed(monkeypatch, *ids):
    found = [SimpleNamespace(device=f"COM{n}", description="USB", vid=vid, pid=pid) for n, (vid, pid) in enumerate(ids)]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: found)


def test_a_board_is_found_by_its_usb_id(monkeypatch):
    listed(monkeypatch, (None, None), (0x2E8A, 5), (0x046D, 1))
    assert ports.find_port() == "COM1"
    listed(monkeypatch, (0x10C4, 0xEA60), (0x2E8A, 5))
    with pytest.raises(TeeterError, match=r"COM0 .*COM1 .*--port"):
        teeter.connect()
    listed(monkeypatch)
    with pytest.raises(TeeterError, match=r"no board found.*--port sim"):
        teeter.connect()


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (serial.SerialException(errno.EACCES, "could not open port"), "dialout"),
        (serial.SerialException(errno.EAGAIN, "Could not exclusively lock port"), "another program"),
        (serial.SerialException("could not open port 'COM3': PermissionError(13, 'Access is denied.')"), "another"),
        (serial.SerialException("could not open port 'COM3': FileNotFoundError(2, 'Not found.')"), "no such port"),
    ],
)
def test_a_port_that_will_not_open_gets_advice(monkeypatch, error, advice):
    def refuse(_):
        raise error

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(TeeterError, match=advice):
        teeter.connect("COM3")


def test_ports_that_are_not_there_get_advice(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        cases = {tmp_path / "ttyACM9": "no such port", "nonsense://x": "--port takes"}
        for port, advice in (cases | {f"socket://127.0.0.1:{ours.getsockname()[1]}": "teeter serve"}).items():
            with pytest.raises(TeeterError, match=advice):
                teeter.connect(port)


def test_the_commands_from_upload_to_download(teeter, table, tmp_path):
    (tmp_path / "new.table").write_bytes(table)
    with board_with() as board, Server(board) as server:

        def run(*arguments):
            result = teeter(*arguments, "--port", server.url, "--json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        refused = teeter("arm", "--port", server.url)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "no table" in refused.stderr and "Traceback" not in refused.stderr
        assert run("upload", "new.table") == {"table_bytes": len(table)}
        assert run("set", "balance_point", "-0.01") == {"balance_point": -0.01}
        run("save")
        run("arm")
        assert run("status")["state"] == "armed"
        run("stop")
        assert "told to stop" in teeter("status", "--port", server.url).stdout
        assert teeter("get", "balance_point", "--port", server.url).stdout == "-0.01\n"
        run("download", "learned.table")
        assert (tmp_path / "learned.table").read_bytes() == board.files["/teeter/1-learned.table"]


def test_get_and_stop_import_nothing_heavy():
    with board_with() as board, Server(board) as server:
        for command in ("get", "stop"):
            arguments = [sys.executable, "-X", "importtime", "-m", "teeter", command, "--port", server.url]
            result = subprocess.run(arguments, capture_output=True, text=True, timeout=300, check=True)
            imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
            assert "teeter.link.requests" in imported
            assert not imported & {"numpy", "numba", "pydantic", "scipy", "matplotlib", "textual", "teeter_sim"}


def test_sim_is_ready_to_arm():
    with teeter.connect("sim") as robot:
        robot.wait(0.05)
        robot.arm()
        robot.wait(1)
        assert robot.status().armed
        assert abs(robot.board.rig.world.tilt) < 0.1
    assert robot.board.closed
