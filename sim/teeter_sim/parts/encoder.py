"""A quadrature encoder, and the ways in which one fails."""

PHASES = ((0, 0), (1, 0), (1, 1), (0, 1))  # the levels of A and B; A leads B as the position rises


class Encoder:
    def __init__(self) -> None:
        self.unplugged = False  # its pins stay as they are, whatever the wheel does
        self.lacks_b = False  # B stays high, as on an encoder with a single phase
        self.backward_share = 1.0  # of the counts that it gives while it turns backward
        self.position = 0  # edges that its pins have shown, up less down
        self._count = 0
        self._shown = 0.0

    def follow(self, count: int) -> None:
        """The shaft has turned to `count`."""
        if not self.unplugged:
            self._shown += (count - self._count) * (self.backward_share if count < self._count else 1)
            self.position = 2 + (count >> 1 & 1) if self.lacks_b else round(self._shown)
        self._count = count
