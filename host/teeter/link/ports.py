"""Finds and opens a board's serial port."""

import errno
import os
import re
import threading
from contextlib import suppress

import serial

from teeter.link import LinkError

BAUD = 115200
WRITE_S = 10.0  # a USB board that has hung takes no bytes
IN_USE = "another program is using it. Close mpremote, Thonny, any serial monitor or other teeter command"
USB_IDS = {
    (0x2E8A, 0x0005),  # MicroPython on a Pico
    (0x1B4F, 0x0046),  # on a SparkFun XRP
    (0x1FFB, 0x2043),  # on a Pololu 3pi+ 2040
    (0x1FFB, 0x2044),  # on a Pololu Zumo 2040
    (0x303A, 0x4001),  # an ESP32-S3's own USB, under MicroPython
    (0x303A, 0x1001),  # and as Serial/JTAG
    (0x10C4, 0xEA60),  # the adapters on ESP32 boards: CP210x
    (0x1A86, 0x7523),  # CH340
    (0x1A86, 0x55D3),  # CH343
    (0x1A86, 0x55D4),  # CH9102
    (0x0403, 0x6001),  # FT232R
    (0x0403, 0x6015),  # FT231X
}


def find_port() -> str:
    """The device of the one board that is plugged in."""
    from serial.tools.list_ports import comports

    found = sorted((port for port in comports() if (port.vid, port.pid) in USB_IDS), key=lambda port: port.device)
    if not found:
        raise LinkError(
            "no board found. Plug it in with a cable that carries data, and install MicroPython if it is new; "
            "or name its device with --port. To try Teeter without a board, use --port sim"
        )
    if len(found) > 1:
        listed = ", ".join(f"{port.device} ({port.description})" for port in found)
        raise LinkError(f"more than one port could be the board: {listed}. Choose one with --port")
    return str(found[0].device)


def is_wifi(name: str) -> bool:
    """The page's own address will do as well as ws://HOST, and so will any name that ends in a key."""
    return name.strip().lower().startswith(("ws://", "http://")) or bool(re.search(r"#[^{}\\]*$", name))


def open_port(name: str) -> serial.SerialBase:
    """A device or a pyserial URL. A serial radio's rate may follow it, as in /dev/ttyUSB0@57600."""
    device, _, baud = name.rpartition("@")
    if not (device and baud.isdecimal()):
        device, baud = name, str(BAUD)
    try:
        port = serial.serial_for_url(device, int(baud), do_not_open=True, exclusive=True)
        # RTS without DTR resets an ESP32, and Windows raises them in that order when it opens a port.
        port.dtr = port.rts = os.name != "nt"
        if "://" not in device:
            port.write_timeout = WRITE_S
        port.open()
        if os.name == "nt":
            port.dtr = True
            port.rts = True
    except (OSError, ValueError) as error:
        raise LinkError(f"cannot open {device}: {_advice(error)}") from None
    return port


def close_port(port: serial.SerialBase) -> None:
    if "://" in port.name:  # pyserial sleeps for 0.3 s after it has closed a socket
        threading.Thread(target=port.close, daemon=True).start()
        return
    with suppress(OSError):  # it may be unplugged, or have no such lines
        port.rts = False
        port.dtr = False
    port.close()


def is_in_use(name: str, error: Exception, just_opened: bool) -> bool:
    """Whether a port that did open has failed because another program has it.

    A served board hangs up on a second client. Two programs that share a device take each other's bytes.
    """
    if name.startswith("socket://"):
        return just_opened
    return "multiple access" in str(error) and os.path.exists(name)


def _advice(error: Exception) -> str:
    """On Windows pyserial gives the cause only as text, and a port in use is one to which access is denied."""
    code = getattr(error, "errno", None)
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError(" in str(error):
        return IN_USE
    if code in (errno.EACCES, errno.EPERM):
        return (
            "permission denied. On Linux, join the group that owns it (sudo usermod -aG dialout $USER; "
            "uucp on Arch), then log in again"
        )
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError(" in str(error):
        return "there is no such port. Check the cable, or leave out --port to find the board by its USB id"
    if isinstance(error.__context__, ConnectionError):
        return "nothing is listening there. Start `teeter serve sim`, and use the address that it prints"
    return f"{error}. --port takes a serial device, a pyserial URL, ws://HOST, sim or emu"
