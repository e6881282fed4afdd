"""The words of the robot's memory that can be streamed. Their units and scales are those that the records declare."""

from dataclasses import dataclass
from typing import Any

from teeter_firmware.control.memory import DRIVE, TURN, Memory
from teeter_firmware.records import declared, size


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    scale: float  # units in one step of the raw value
    signed: bool = False
    slot: int = -1  # of `mem`; -1 for those that come with every sample
    dropped: int = 0  # low bits; a channel that drops any also saturates at LIMIT

    @property
    def own(self) -> bool:
        """Whether it is a value of the user's program."""
        return self.slot >= size(Memory)


def _channel(name: str, field: Any, unit: str | None = None, dropped: int = 0, raw: bool = False) -> Channel:
    """A sample has 16 bits for each channel, so a wider word drops its lowest."""
    number = declared(field)
    scale = 1.0 if raw else (1 << dropped) / number.scale
    return Channel(name, number.unit if unit is None else unit, scale, number.low < 0, int(field), dropped)


_SIDES = ("left", "right")
DEFAULT_CHANNELS = [
    *(_channel(f"gyro_{axis}", Memory.sample.gyro[at], "step") for at, axis in enumerate("xyz")),
    *(_channel(f"accel_{axis}", Memory.sample.accel[at], "step", raw=True) for at, axis in enumerate("xyz")),
    *(_channel(f"count_{side}", Memory.sample.counts[at], "count") for at, side in enumerate(_SIDES)),
    _channel("battery", Memory.sample.battery),
    _channel("lateness", Memory.sample.lateness, "ticks"),
    _channel("tilt", Memory.state.tilt),
    _channel("speed", Memory.estimate.ground_speed),
    *(_channel(f"duty_{side}", Memory.run.duty[at]) for at, side in enumerate(_SIDES)),
    _channel("reward", Memory.actuators[DRIVE].reward, dropped=4),
    _channel("td_error", Memory.actuators[DRIVE].td_error, dropped=4),
]
CHANNELS = [
    *DEFAULT_CHANNELS,
    *(_channel(name, getattr(Memory.state, name)) for name in ("rate", "position", "heading")),
    _channel("turn_rate", Memory.estimate.turn_rate),
    _channel("speed_goal", Memory.state.speed_goal),
    _channel("turn_goal", Memory.state.turn_goal),
    *(_channel(f"output_{side}", Memory.run.output[at]) for at, side in enumerate(_SIDES)),
    _channel("value", Memory.actuators[DRIVE].value, dropped=2),
    _channel("turn_reward", Memory.actuators[TURN].reward, dropped=4),
    _channel("turn_td_error", Memory.actuators[TURN].td_error, dropped=4),
    _channel("paused", Memory.paused),
    _channel("fault", Memory.run.fault),
]
