"""Reads .mpy files, as py/persistentcode.c defines them, far enough to get at their machine code."""

import io

VIPER, ASSEMBLER = 2, 3
TUPLE, STRING, BYTES = 10, 5, 6


class Mpy:
    """`names` is the file's table of names, and `functions` the machine code of each function, in order."""

    def __init__(self, data):
        self._stream = io.BytesIO(data)
        if self._stream.read(4)[2] & 0x40:
            self._number()
        name_count, self.object_count = self._number(), self._number()
        self.names = [self._name() for _ in range(name_count)]
        for _ in range(self.object_count):
            self._skip_object()
        self.functions = []
        self._code()
        assert not self._stream.read()

    def _number(self):
        value = 0
        while True:
            byte = self._stream.read(1)[0]
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    def _name(self):
        """Text, or the number of a name that is built into MicroPython."""
        length = self._number()
        return length >> 1 if length & 1 else self._stream.read((length >> 1) + 1)

    def _skip_object(self):
        kind = self._stream.read(1)[0]
        if kind == TUPLE:
            for _ in range(self._number()):
                self._skip_object()
        elif kind >= STRING:
            self._stream.read(self._number() + (kind in (STRING, BYTES)))

    def _code(self):
        header = self._number()
        code = self._stream.read(header >> 3)
        if header & 3:
            for _ in range({VIPER: 1, ASSEMBLER: 3}[header & 3]):
                self._number()
            self.functions.append(code)
        for _ in range(self._number() if header & 4 else 0):
            self._code()
