"""Starts the firmware. The board's main.py calls `run`."""

import gc
import json
import os

from .dialect import const
from .runtime.heap import COLLECT_BYTES

CONFIG = "/teeter/board.json"
LEAST_TABLE_BYTES = const(8192)


def run() -> None:
    """The table's buffer is made first, while the heap still has one large block."""
    with open(CONFIG) as file:
        config = json.load(file)
    stored = [entry[3] for entry in os.ilistdir("/teeter") if entry[0].endswith(".table")]  # type: ignore[attr-defined]
    table = bytearray(min(max(stored + [LEAST_TABLE_BYTES]), config["table_capacity"]))

    gc.threshold(COLLECT_BYTES)  # type: ignore[attr-defined]
    wifi = None
    if "radio" in config:  # before the heap grows, since an ESP32's Wi-Fi takes its memory from the same place
        from .link.wifi import WiFi

        wifi = WiFi(config["chip"])
    from .main_loop import Runtime

    Runtime(config, table, wifi).run()
