"""A rectangular room around a simulated robot, which starts in the middle and faces along the room's length."""

import math
from collections import deque
from typing import Any

WALL_STIFFNESS = 1000.0  # N/m for each kilogram of the body
WALL_DAMPING = 100.0  # N s/m for each kilogram: enough that it does not bounce
PATH_STEP_M, PATH_POINTS = 0.02, 50_000
BEAM_HALF_ANGLE = math.radians(13.5)  # of a VL53L1X


class Room:
    def __init__(self, length: float = 3.0, width: float = 3.0, reach: float = 0.05):
        """In metres. `reach` is how far the robot's body sticks out from the middle of its axle."""
        self.length, self.width, self.reach = length, width, reach
        self.x = self.y = self.heading = 0.0
        self.bumps = 0  # times that it has run into a wall
        self.path = deque([(0.0, 0.0)], PATH_POINTS)  # where it has been, oldest first
        self._position = 0.0
        self._touching = False

    def follow(self, world: Any) -> None:
        """Move with the robot, and push it back if it touches a wall."""
        rolled, self._position, self.heading = world.position - self._position, world.position, world.heading
        if abs(rolled) < self.reach:  # any more, and a hand has put it somewhere
            self.x += rolled * math.cos(self.heading)
            self.y += rolled * math.sin(self.heading)
        if math.dist(self.path[-1], (self.x, self.y)) >= PATH_STEP_M:
            self.path.append((round(self.x, 3), round(self.y, 3)))
        into_x = math.copysign(max(abs(self.x) + self.reach - self.length / 2, 0), self.x)
        into_y = math.copysign(max(abs(self.y) + self.reach - self.width / 2, 0), self.y)
        touching = bool(into_x or into_y)
        if touching or self._touching:
            forward = into_x * math.cos(self.heading) + into_y * math.sin(self.heading)
            squareness = forward / math.hypot(into_x, into_y) if touching else 0.0
            push = WALL_STIFFNESS * forward + WALL_DAMPING * squareness**2 * world.speed
            world.state["force"] = -world.physical.body_mass * push
        self.bumps += touching and not self._touching
        self._touching = touching

    def distance_ahead(self, half_angle: float = BEAM_HALF_ANGLE) -> float:
        """Metres to the nearest wall that a sensor's beam would meet."""
        return min(self._along(self.heading + side * half_angle) for side in (-1, 0, 1))

    def view(self, points: int = PATH_POINTS) -> dict[str, Any]:
        """The room from above, with the newest points of the path."""
        figures = {name: getattr(self, name) for name in ("length", "width", "x", "y", "heading", "bumps")}
        return figures | {"path": list(self.path)[-points:]}

    def _along(self, angle: float) -> float:
        axes = (self.length, self.x, math.cos(angle)), (self.width, self.y, math.sin(angle))
        return max(0.0, min((math.copysign(size / 2, way) - at) / way for size, at, way in axes if way))
