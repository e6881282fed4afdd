"""`machine.I2C`, `SoftI2C` and `machine.UART`."""

from types import SimpleNamespace
from typing import Any, NoReturn

from teeter_sim.board.port import take
from teeter_sim.virtual.chips import DEFAULT_I2C_PINS
from teeter_sim.virtual.errors import ERRNO, os_error
from teeter_sim.virtual.lines import Line, Stream, byte_view
from teeter_sim.virtual.microcontroller import Peripheral
from teeter_sim.virtual.pins import Pin, pin_number
from teeter_sim.virtual.processor import PANIC_OF_WATCHDOG

OLD_ESP32_WAIT_US = 100_000  # for each byte, whatever timeout was asked for, before MicroPython 1.29
S3_BUS_CLEAR_US = 50_000
INTERRUPT_WATCHDOG_US = 300_000
PIN_CALLS_US = 2  # what SoftI2C's calls add to each bit: an estimate


class I2C(Peripheral):
    def __init__(self, bus: int = 0, *, scl: Any = None, sda: Any = None, freq: int = 400_000, timeout: int = 50_000):
        if bus not in (0, 1):
            raise ValueError(f"I2C({bus}) doesn't exist")
        usual_sda, usual_scl = DEFAULT_I2C_PINS[self.board.config["chip"]][bus]
        numbers = pin_number(usual_sda if sda is None else sda), pin_number(usual_scl if scl is None else scl)
        if self.board.is_rp2 and (numbers[0] % 4, numbers[1] % 4) != (2 * bus, 2 * bus + 1):
            raise ValueError("bad SCL or SDA pin")
        self._connect(numbers, 9e6 / freq, Pin.IN)
        self._timeout_us = timeout

    def _connect(self, numbers: tuple[int, int], byte_us: float, mode: int) -> None:
        named = self.board.rig.named_pins
        self._numbers = numbers
        self._wired = numbers == (named["sda"], named["scl"])
        self._byte_us, self._mode = byte_us, mode
        self._pads = [self.board.pads[number] for number in numbers]
        for pad in self._pads:
            pad.mode, pad.value, pad.pwm = mode, 1, None
            pad.update()

    def scan(self) -> list[int]:
        self.board.processor.spend(112 * self._byte_us)
        rig = self.board.current_rig()
        stuck = self._wired and rig.imu.sda_clocks
        return [at for at in range(0x08, 0x78) if not stuck and rig.address(at, False, self._numbers)]

    def writeto(self, address: int, data: Any, stop: bool = True) -> int:
        data = bytes(data)
        part = self._start(address, False, len(data))
        for byte in data:
            part.write(byte)
        self.board.processor.spend(len(data) * self._byte_us)
        return len(data)

    def readfrom_into(self, address: int, buffer: Any, stop: bool = True) -> None:
        view = byte_view(buffer)
        part = self._start(address, True, len(view))
        view[:] = bytes([part.read() for _ in view])
        self.board.processor.spend(len(view) * self._byte_us)

    def readfrom_mem_into(self, address: int, register: int, buffer: Any, *, addrsize: int = 8) -> None:
        self._check_bus(len(byte_view(buffer)) + 1)
        self.writeto(address, register.to_bytes(addrsize // 8, "big"))
        self.readfrom_into(address, buffer)

    def readfrom(self, address: int, size: int, stop: bool = True) -> bytes:
        self._allocate()
        self.readfrom_into(address, buffer := bytearray(size))
        return bytes(buffer)

    def readfrom_mem(self, address: int, register: int, size: int, *, addrsize: int = 8) -> bytes:
        self._allocate()
        self.readfrom_mem_into(address, register, buffer := bytearray(size), addrsize=addrsize)
        return bytes(buffer)

    def writeto_mem(self, address: int, register: int, data: Any, *, addrsize: int = 8) -> None:
        self.writevto(address, (register.to_bytes(addrsize // 8, "big"), data))

    def writevto(self, address: int, pieces: Any, stop: bool = True) -> int:
        self._allocate()
        return self.writeto(address, b"".join(map(bytes, pieces)))

    def _allocate(self) -> None:
        if self.board.processor.in_interrupt:
            raise MemoryError("memory allocation failed, heap is locked")

    def _check_bus(self, size: int) -> None:
        """While SDA is held low, a transfer waits out its timeout. An ESP32's driver then does its worst."""
        board = self.board
        if not (self._wired and board.rig.imu.sda_clocks):
            return
        honoured = board.is_rp2 or board.version >= (1, 29)
        board.processor.spend(self._timeout_us if honoured else OLD_ESP32_WAIT_US * (size + 1))
        if honoured and board.config["chip"] == "esp32":
            board.processor.stall(INTERRUPT_WATCHDOG_US)
            board.restart(PANIC_OF_WATCHDOG)
        if honoured and board.config["chip"] == "esp32s3":
            board.processor.spend(S3_BUS_CLEAR_US)
        self._fail("ETIMEDOUT")

    def _fail(self, error: str) -> NoReturn:
        if self.board.logs_errors:
            self.board.line.write(b"E (%d) i2c.master: I2C transaction failed\r\n" % (self.board.time * 1000))
        raise os_error(ERRNO[error])

    def _start(self, address: int, reading: bool, size: int) -> Any:
        self._check_bus(size)
        if self.board.is_rp2 and (size + 1) * self._byte_us > self._timeout_us:  # it is for the whole transfer
            self._fail("ETIMEDOUT")
        self.board.processor.spend(self._byte_us)
        connected = all(pad.mode == self._mode for pad in self._pads)
        if not (part := connected and self.board.current_rig().address(address, reading, self._numbers)):
            self._fail("EIO" if self.board.is_rp2 else "ENODEV")
        return part


class SoftI2C(I2C):
    """The bus worked pin by pin. It cannot tell SDA held low from a part that acknowledges and then sends zeros."""

    def __init__(self, scl: Any, sda: Any, *, freq: int = 400_000, timeout: int = 50_000):
        bit_us = 2 * max(500_000 // freq, 1) + PIN_CALLS_US
        self._connect((pin_number(sda), pin_number(scl)), 9 * bit_us, Pin.OPEN_DRAIN)
        self._timeout_us = 2**30

    def _check_bus(self, size: int) -> None:
        pass

    def _fail(self, error: str) -> NoReturn:
        raise os_error(ERRNO["ENODEV"])

    def _start(self, address: int, reading: bool, size: int) -> Any:
        if self._wired and self.board.rig.imu.sda_clocks:
            return SimpleNamespace(read=lambda: 0, write=lambda byte: None)
        return super()._start(address, reading, size)


class UART(Peripheral, Stream):
    """The board's `port` is on the UART that its configuration names; its `accessory` is on any other."""

    def __init__(
        self,
        bus: int,
        baudrate: int = 115200,
        *,
        tx: Any = None,
        rx: Any = None,
        txbuf: int = 256,
        rxbuf: int = 256,
        timeout: int = 0,
        timeout_char: int = 0,
    ):
        board = self.board
        wired = board.config.get("link") == {"uart": bus, "tx": pin_number(tx), "rx": pin_number(rx), "baud": baudrate}
        port = board.port if wired else board.accessory
        fifo_bytes = 32 if board.is_rp2 else 128
        self.line = board.uarts[bus] = Line(board.processor, port, txbuf + fifo_bytes, rxbuf + 1, baudrate)
        self._timeout_us = timeout * 1000

    def any(self) -> int:
        return len(self.line.ring)

    def txdone(self) -> bool:
        self.line.pump()
        return not self.line.fifo

    def read(self, size: int | None = None) -> bytes | None:
        size = self.line.ring_bytes if size is None else size
        return (self.line.read(size, self._timeout_us) if self._timeout_us else take(self.line.ring, size)) or None

    def readline(self) -> bytes | None:
        return self.read(self.line.ring.find(b"\n") + 1 or None)

    def readinto(self, buffer: Any, size: int | None = None) -> int | None:
        view = byte_view(buffer)[:size]
        data = self.read(len(view)) or b""
        view[: len(data)] = data
        return len(data) or None

    def _send(self, data: bytes) -> int | None:
        """With no timeout, rp2 takes what fits; an ESP32 always waits."""
        if self.board.is_rp2 and not self._timeout_us:
            return len(data) - len(self.line.offer(data)) or None
        return self.line.write(data)

    def deinit(self) -> None:
        self.line.ring.clear()
