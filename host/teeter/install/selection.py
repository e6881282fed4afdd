"""Which of the firmware's optional modules a robot needs. It must agree with the choices in `drivers/hardware.py`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from teeter_lowering.scopes import PACKAGE


class Selection(NamedTuple):
    resident: tuple[str, ...]  # the modules that it will load and keep
    absent: tuple[str, ...]  # those that it will never load


def select(config: Mapping[str, Any]) -> Selection:
    port = "rp2" if config["chip"].startswith("rp2") else "esp32"
    stepping = "stepping" in config and "base" not in config
    motors = "stepping" not in config and "base" not in config
    needed = {"storage.journal": True, "link.radio": "radio" in config, "drivers.base": "base" in config}
    needed |= {"drivers.steppers": stepping, "drivers.motor": motors}
    for each in ("rp2", "esp32"):
        needed[f"drivers.chip_{each}"] = each == port
        needed[f"drivers.pulses_{each}"] = each == port and stepping
        needed[f"drivers.encoders_{each}"] = each == port and motors and "left_a" in config["pins"]
    resident = [name for name, is_needed in needed.items() if is_needed]
    absent = [name for name in needed if name not in resident] + ["link.wifi"] * ("radio" not in config)
    return Selection(*(tuple(f"{PACKAGE}.{name}" for name in names) for names in (resident, absent)))
