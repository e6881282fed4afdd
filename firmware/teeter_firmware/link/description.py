"""What the board tells a client about itself, as rows of JSON. They are made when asked for, and take no memory.

The first row names the board, and the second says what is wrong with its IMU. Then come the parameters, as in
`storage.parameters`, and the values of the user's program: name, "value", address, unit and limit.
"""

import json
from binascii import crc32

from ..storage.keeper import Keeper
from .exchange import Exchange
from .frames import MAX_PAYLOAD
from .protocol import DONE, MALFORMED


class Description:
    def __init__(self, config: dict, keeper: Keeper) -> None:
        self.values: tuple = ()  # the program's rows
        self._parameters, self._hardware = keeper.parameters, keeper.timer.hardware
        self._chip, self._capacity = config["chip"], config["table_capacity"]
        self._listed: tuple = ()
        self._imu = ""
        self._edition = 0

    def edition(self) -> int:
        """A checksum of the rows, so that a client can tell when they have changed, even across a restart."""
        imu = self._hardware.imu_name or self._hardware.imu_problem
        if self._parameters.rows is not self._listed or imu != self._imu:
            checksum = 0
            for row in self._rows(False):
                checksum = crc32(json.dumps(row).encode(), checksum)
            self._edition, self._listed, self._imu = checksum >> 3, self._parameters.rows, imu
        return self._edition

    def _rows(self, only_programs: int) -> tuple:
        if only_programs:
            return self._parameters.own_rows + self.values
        board = self._chip, self._hardware.imu_name, self._capacity
        return (board, self._hardware.imu_problem[:200]) + self._parameters.rows + self.values

    def answer(self, exchange: Exchange) -> int:
        if exchange.word(0) < 0:
            return MALFORMED
        text = b""
        for row in self._rows(exchange.flag)[exchange.word(0) :]:
            longer = text + b"," + json.dumps(row, separators=(",", ":")).encode()
            if len(longer) >= MAX_PAYLOAD:
                break
            text = longer
        exchange.put_text(b"[" + text[1:] + b"]")
        return DONE
