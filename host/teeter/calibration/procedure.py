"""The steps of calibration, in order."""

from dataclasses import replace
from pathlib import Path

from teeter.calibration.bench import CHANNELS, Bench
from teeter.calibration.by_eye import ask_motors, count_microsteps, lean
from teeter.calibration.findings import Findings
from teeter.calibration.posture import Posture, lie_down, stand_up
from teeter.calibration.prompts import Person, Prompt
from teeter.calibration.ringing import fit_ringing
from teeter.calibration.spin import spin
from teeter.calibration.swing import Rocker, hang, rock
from teeter.calibration.wheels import turn_by_hand
from teeter.identification.predictor import Stretch
from teeter.link.client import Client
from teeter.robot.editing import check_figures_target, with_figures, write_figures
from teeter.robot.identity import identity_file
from teeter.robot_file import load_robot, robot_path


def calibrate(
    client: Client, robot: str | Path, person: Person, output: Path | None, swing: bool = True, force: bool = False
) -> Findings:
    """Store the wiring on the board, and write the robot file with the measured figures to `output`.

    Neither changes unless every step succeeds.
    """
    described = load_robot(robot)
    if output:
        check_figures_target(robot_path(robot), output, force)
    with client.calibration():
        with client.stream(CHANNELS) as stream:
            findings, rocking = _measure(Bench(client, stream, described, person), swing)
        if rocking and not described.lacks:
            measured = with_figures(described, findings.figures()).physical()
            findings = replace(findings, fitted=fit_ringing(measured, rocking, stream.period_s))
        client.update(findings.settings() | {"calibrated": True})
        written = described
        if output:
            written = write_figures(robot_path(robot), output, findings.figures(), force)
        client.save()
    client.set_identity(identity_file(written))
    return findings


def _measure(bench: Bench, with_swing: bool) -> tuple[Findings, Stretch | None]:
    bench.take_off_accelerometer((0, 0, 0))
    lying = bench.attempt(lie_down)
    posture = bench.attempt(stand_up, lying)
    bench.take_off_accelerometer(posture.offset)
    bench.ask(Prompt.LIFT)
    if bench.robot.stepper or bench.robot.encoders == "none":
        findings, rocking = _without_encoders(bench, posture, with_swing), None
    else:
        findings, rocking = _with_encoders(bench, posture, lying.volts.mean(), with_swing)
    bench.person.ask(Prompt.FINISH, bench.wait)
    return findings, rocking


def _with_encoders(bench: Bench, posture: Posture, volts: float, with_swing: bool) -> tuple[Findings, Stretch | None]:
    encoders, per_turn = bench.attempt(turn_by_hand)
    motors, responses = bench.attempt(spin, posture, encoders, per_turn)
    deadband = sum(response.lost_v for response in responses) / 2 / volts
    delay_s = sum(response.delay_s for response in responses) / 2
    rocker = Rocker(bench, posture, encoders, motors, per_turn, deadband, delay_s)
    swing, rocking = bench.attempt(rock, rocker) if with_swing else (None, None)
    if bench.robot.encoders == "one-phase":  # the fit for ringing needs to see the play in the gears
        per_turn, rocking = 2 * per_turn, None
    return Findings(bench.robot, posture, encoders, per_turn, motors, responses, swing), rocking


def _without_encoders(bench: Bench, posture: Posture, with_swing: bool) -> Findings:
    """A stepper's counts are its pulses, so they are wired as it is."""
    bench.ask(Prompt.SPIN)
    motors = bench.attempt(ask_motors, posture)
    findings = Findings(bench.robot, posture, motors, bench.robot.wheel.counts_per_turn, motors, None, None)
    if not with_swing:
        return findings
    bench.attempt(hang, posture)
    if bench.robot.stepper:
        return replace(findings, counts_per_turn=bench.attempt(count_microsteps, posture, motors))
    return replace(findings, lifting_duty=bench.attempt(lean, posture, motors))
