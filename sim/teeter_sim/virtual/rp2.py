"""The `rp2` module. The firmware's own PIO programs run on rp2040py's state machines."""

from types import SimpleNamespace
from typing import Any

from rp2040py.peripherals.pio import RPPIO

from teeter_sim.board.pio import STEPS_PER_EDGE, SYSTEM_HZ, EdgePlayer, PulsePlayer, run_machines
from teeter_sim.virtual.assembler import Program, asm_pio, asm_pio_encode
from teeter_sim.virtual.errors import ERRNO, os_error
from teeter_sim.virtual.microcontroller import Microcontroller, Peripheral, bind
from teeter_sim.virtual.pins import HELD_LOW, hand_over, pin_number

SLOTS = 32
STEPS_PER_CALL = 16  # what a state machine gets done between two calls from Python, at the least


def _ignore(*_: Any) -> None:
    pass


class Blocks:
    """The two PIO blocks, and as much of a chip around them as they look at."""

    dma = SimpleNamespace(set_dreq=_ignore, clear_dreq=_ignore)
    set_interrupt = staticmethod(_ignore)

    def __init__(self, board: Microcontroller):
        self.gpio_values = 0
        self.gpio = [SimpleNamespace(input_value=False) for _ in range(board.chip.pins)]
        self.blocks = [RPPIO(self, f"PIO{index}", 0, index) for index in range(2)]  # type: ignore[arg-type]
        self.loaded: list[dict[Program, int]] = [{}, {}]  # the address of each program
        self.running: list[Any] = []
        self._board = board
        self._edges = EdgePlayer(board.rig, self._set_input)
        machines = [machine for block in self.blocks for machine in block.machines]
        self.pulses = PulsePlayer(board.rig, machines, lambda pin: board.pads[pin].pwm is HELD_LOW)

    def _set_input(self, pin: int, level: int) -> None:
        self.gpio[pin].input_value = bool(level)
        self.gpio_values = self.gpio_values & ~(1 << pin) | level << pin

    def catch_up(self) -> None:
        self._board.current_rig()
        self._edges.play(self.running)

    def load(self, block: int, program: Program) -> int:
        """Programs fill the memory from the top, so only one of full length starts at 0."""
        loaded = self.loaded[block]
        if program not in loaded:
            offset = min(loaded.values(), default=SLOTS) - len(program.words)
            if offset < 0:
                raise os_error(ERRNO["ENOMEM"])
            loaded[program] = offset
            self.blocks[block].instructions[offset : offset + len(program.words)] = program.at(offset)
        return loaded[program]


class PIO(Peripheral):
    SHIFT_LEFT, SHIFT_RIGHT = range(2)
    JOIN_NONE, JOIN_TX, JOIN_RX = range(3)
    IN_LOW, IN_HIGH, OUT_LOW, OUT_HIGH = range(4)
    blocks: Blocks

    def __init__(self, block: int):
        self._loaded = self.blocks.loaded[block]

    def remove_program(self, program: Program | None = None) -> None:
        for removed in [program] if program else list(self._loaded):
            self._loaded.pop(removed, None)


class StateMachine(Peripheral):
    blocks: Blocks

    def __init__(self, number: int, program: Program | None = None, *arguments: Any, **options: Any):
        self._block = number // 4
        self._machine = self.blocks.blocks[self._block].machines[number % 4]
        if program:
            self.init(program, *arguments, **options)

    def init(self, program: Program, freq: int = -1, *, in_base: Any = 0, jmp_pin: Any = 0, **overrides: Any) -> None:
        self.active(False)
        machine, option = self._machine, (program.options | overrides).get
        machine.reset()
        machine.pc = offset = self.blocks.load(self._block, program)
        wrap = len(program.words) - 1 if program.wrap is None else program.wrap
        machine.exec_ctrl = pin_number(jmp_pin) << 24 | (offset + wrap) << 12 | (offset + program.wrap_target) << 7
        machine.pin_ctrl = pin_number(in_base) << 15
        for name, base_at, count_at in (("set_base", 5, 26), ("out_base", 0, 20)):  # one pin each
            if option(name) is not None:
                machine.pin_ctrl |= pin_number(option(name)) << base_at | 1 << count_at
                hand_over(self.board.pads[pin_number(option(name))])
        machine.div_fp = round(256 * SYSTEM_HZ / freq) if freq > 0 else 256
        machine.shift_ctrl = (
            option("pull_thresh", 32) % 32 << 25
            | option("push_thresh", 32) % 32 << 20
            | option("out_shiftdir", PIO.SHIFT_LEFT) << 19
            | option("in_shiftdir", PIO.SHIFT_LEFT) << 18
            | option("autopull", False) << 17
            | option("autopush", False) << 16
        )

    def active(self, value: Any = None) -> bool:
        if value is not None:
            self.blocks.catch_up()
            self._machine.enabled = bool(value)
            machines = [machine for pio in self.blocks.blocks for machine in pio.machines if machine.enabled]
            self.blocks.running = [machine for machine in machines if not self.blocks.pulses.is_timed(machine)]
            self._run(STEPS_PER_EDGE)
        return self._machine.enabled

    def exec(self, instruction: int | str) -> None:
        self._run()
        self._machine.execute_instruction(
            instruction if isinstance(instruction, int) else asm_pio_encode(instruction, 0)
        )

    def put(self, value: int) -> None:
        """Spins while the FIFO is full, as the real call does."""
        while self.tx_fifo() == 4:
            self.board.processor.spend(1)
        self._machine.write_fifo(value & 0xFFFFFFFF)

    def tx_fifo(self) -> int:
        self._run()
        return self._machine.tx_fifo.item_count

    def rx_fifo(self) -> int:
        self._run()
        return self._machine.rx_fifo.item_count

    def get(self, buffer: Any = None, shift: int = 0) -> Any:
        self.blocks.catch_up()
        if buffer is None:
            return self._pull() >> shift
        view = memoryview(buffer)
        for index in range(len(view)):
            word = (self._pull() >> shift).to_bytes(4, "little")
            view.cast("B")[index * view.itemsize : (index + 1) * view.itemsize] = word[: view.itemsize]
        return buffer

    def _pull(self) -> int:
        """Spins for ever on a FIFO that stays empty, as the real call does."""
        while self._machine.rx_fifo.empty:
            self.board.processor.spend(1)
            self._run()
        return self._machine.read_fifo()

    def _run(self, steps: int = STEPS_PER_CALL) -> None:
        self.blocks.catch_up()
        if self._machine in self.blocks.running:
            run_machines([self._machine], steps)


def rp2_module(board: Microcontroller) -> SimpleNamespace:
    blocks = Blocks(board)
    kinds = {
        kind.__name__: type(kind.__name__, (bind(kind, board),), {"blocks": blocks}) for kind in (PIO, StateMachine)
    }
    return SimpleNamespace(**kinds, asm_pio=asm_pio, asm_pio_encode=asm_pio_encode)
