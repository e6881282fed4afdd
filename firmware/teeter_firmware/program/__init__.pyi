"""What a program can do with its robot, for an editor's completion. Units are metres, radians, seconds and volts."""

from typing import Any

class Parameter:
    @property
    def value(self) -> Any:
        """As `teeter tune` or `teeter set` last left it."""

class Value:
    def set(self, number: float) -> None:
        """Show this number in `teeter tune` and in recordings, until the next."""

class SharedBus:
    """The IMU's I2C bus. It has the methods of `machine.I2C`, and takes up to 128 bytes in one transfer."""

    sda: Any
    scl: Any
    def scan(self) -> list[int]: ...
    def readfrom(self, address: int, size: int, stop: bool = True) -> bytes: ...
    def readfrom_into(self, address: int, data: Any, stop: bool = True) -> None: ...
    def readfrom_mem(self, address: int, register: int, size: int, *, addrsize: int = 8) -> bytes: ...
    def readfrom_mem_into(self, address: int, register: int, data: Any, *, addrsize: int = 8) -> None: ...
    def writeto(self, address: int, data: Any, stop: bool = True) -> int: ...
    def writevto(self, address: int, parts: Any, stop: bool = True) -> int: ...
    def writeto_mem(self, address: int, register: int, data: Any, *, addrsize: int = 8) -> None: ...

class Robot:
    i2c: SharedBus
    @property
    def armed(self) -> bool:
        """Whether it is balancing. Only a person can arm it."""
    @property
    def overridden(self) -> bool:
        """Whether a person is driving it. The program's commands wait meanwhile."""
    @property
    def tilt(self) -> float:
        """Radians forward of its balance point."""
    @property
    def tilt_rate(self) -> float:
        """Radians a second, forward."""
    @property
    def speed(self) -> float:
        """Metres a second, forward."""
    @property
    def turn_rate(self) -> float:
        """Radians a second, to the left."""
    @property
    def distance(self) -> float:
        """Metres rolled since the program began. Reversing takes it down."""
    @property
    def heading(self) -> float:
        """Radians turned to the left since the program began. It does not wrap."""
    @property
    def battery(self) -> float:
        """Volts, or 0 if the board does not sense them."""
    def drive(self, speed: float, turn: float = 0.0) -> None:
        """Drive forward and to the left until told otherwise, within what the motors can do."""
    def stop(self) -> None:
        """Stand still. It goes on balancing."""
    async def standing(self) -> None:
        """Wait until it has been balancing for a second, and no person is driving it."""
    async def straight(self, metres: float, speed: float = 0.25) -> bool:
        """Roll this far and come to rest. False if it was stopped, fell or was driven otherwise on the way."""
    async def turn(self, radians: float, rate: float = 1.5) -> bool:
        """Turn this far to the left, on the spot. False as for `straight`."""
    def parameter(self, name: str, default: float, low: float = 0, high: float = 1, unit: str = "") -> Parameter:
        """A number, a whole number or a switch that a person can change while the program runs."""
    def value(self, name: str, limit: float, unit: str = "") -> Value:
        """A number to chart and to record. It is kept within plus or minus `limit`."""
    def log(self, *values: object) -> bool:
        """Add a line to /log.csv. While it balances, 8 KB of lines wait in memory; False if this one did not fit."""
