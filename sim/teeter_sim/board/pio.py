"""Encoder edges into rp2040py's PIO, and steppers' pulses out of it. It runs only when it has something new to do."""

from collections.abc import Callable
from typing import Any

from teeter_sim.parts.encoder import PHASES
from teeter_sim.rig import Rig

STEPS_PER_EDGE = 24  # a counting program must see an edge within this many instructions
SYSTEM_HZ = 125e6
COUNT_DOWN_Y = 0x0080  # `jmp y--`, without its address


def run_machines(machines: list[Any], steps: int) -> None:
    for machine in machines:
        for _ in range(steps * machine.enabled):
            machine.step()
            if machine.waiting:
                break


class PulsePlayer:
    """Runs by the clock each state machine that sets a stepper's pin, and gives the rig its edges with their times."""

    def __init__(self, rig: Rig, machines: list[Any], is_routed: Callable[[int], bool]):
        """`is_routed` says whether a pin is the PIO's to drive."""
        self._rig, self._machines, self._is_routed = rig, machines, is_routed
        self._pins = {driver.step_pin: (driver.step_pin, driver.direction_pin) for driver in rig.steppers}
        self._due = dict.fromkeys(machines, 0.0)  # the time of each one's next instruction
        if rig.steppers:
            rig.senders[PulsePlayer] = self._play

    def is_timed(self, machine: Any) -> bool:
        return bool(machine.pin_ctrl >> 26 & 7) and machine.pin_ctrl >> 5 & 31 in self._pins

    def _play(self, until: float) -> None:
        for machine in self._machines:
            if machine.enabled and self.is_timed(machine):
                self._run(machine, until)
            self._due[machine] = max(self._due[machine], until)

    def _run(self, machine: Any, until: float) -> None:
        block, time, cycle_s = machine.pio, self._due[machine], machine.div_fp / 256 / SYSTEM_HZ
        pins = list(filter(self._is_routed, self._pins[machine.pin_ctrl >> 5 & 31]))
        while time < until and not machine.waiting:
            if block.instructions[machine.pc] == COUNT_DOWN_Y | machine.pc:  # a delay, which is taken in one stride
                time, machine.y = time + machine.y * cycle_s, 0
                if time >= until:
                    break
            cycles, levels = machine.cycles, block.pin_values
            machine.step()
            if block.pin_values != levels:
                for pin in pins:
                    self._rig.pulse(pin, bool(block.pin_values >> pin & 1), time)
            time += (machine.cycles - cycles) * cycle_s
        self._due[machine] = time


class EdgePlayer:
    """Shows state machines every edge that the encoders have made, in order.

    Between edges a counting program only goes round its loop, so those millions of instructions are left out.
    """

    def __init__(self, rig: Rig, set_input: Callable[[int, int], None]):
        self._set_input = set_input
        self._pins = {
            encoder: sorted((phase, pin) for pin, (owner, phase) in rig.encoder_pins.items() if owner is encoder)
            for encoder in rig.encoders
        }
        self._shown = {encoder: encoder.position for encoder in rig.encoders}
        for encoder in rig.encoders:
            self._show(encoder)

    def play(self, machines: list[Any]) -> None:
        while moved := [encoder for encoder, shown in self._shown.items() if shown != encoder.position]:
            for encoder in moved:
                self._shown[encoder] += 1 if encoder.position > self._shown[encoder] else -1
                self._show(encoder)
            run_machines(machines, STEPS_PER_EDGE)

    def _show(self, encoder: Any) -> None:
        levels = PHASES[self._shown[encoder] & 3]
        for phase, pin in self._pins[encoder]:
            self._set_input(pin, levels[phase])
