"""How often garbage is collected, and how much of the heap may be used."""

import gc
import sys

from ..dialect import const

# While the motors are off, there is a collection after every so many bytes. Otherwise lasting objects would be
# scattered among garbage, and leave no gap for a large buffer.
COLLECT_BYTES = const(8192)

# An ESP32's tick waits for each collection, which takes about 20 ms for a heap of this size. PSRAM allows far more.
ESP32_HEAP_BYTES = const(300_000)


def room() -> int:
    """Bytes that may still be allocated. Garbage counts as used. Each count of the heap takes some milliseconds."""
    free = gc.mem_free()  # type: ignore[attr-defined]
    if free > ESP32_HEAP_BYTES and sys.platform == "esp32":
        return ESP32_HEAP_BYTES - gc.mem_alloc()  # type: ignore[attr-defined]
    return free
