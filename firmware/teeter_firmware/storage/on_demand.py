"""Code that runs only while the motors are off is imported when it is needed, and then removed from memory."""

import sys

_NAMES = (
    "storage.files storage.saving storage.settings storage.journal_file storage.table_check storage.migration "
    "link.upload link.lockstep drivers.bridges drivers.imus drivers.imu_setup drivers.quadrature"
)


def release(names: str = _NAMES) -> None:
    """None of these may hold machine code, which an ESP32 never frees."""
    sys.modules.pop("rp2", None)  # MicroPython's assembler for PIO
    package = __name__.split(".")[0]
    for name in names.split():
        if sys.modules.pop(package + "." + name, None):
            folder, module = name.split(".")
            delattr(sys.modules[package + "." + folder], module)
