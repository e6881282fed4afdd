"""The hint alone, with no learning: duty = one gain x the lean. It shows what learning is worth.

Its gain and its lean were searched together by CMA-ES, once, on 48 robots of 0.1 to 5 kg, half of them with a flaw. The
score was like the agent's: mostly tilt, with duty and position, and a fall as the worst.
"""

import numpy as np

from teeter.robot.task import STATES
from teeter_sim.loops.robot import DRIFT_LIMIT, NO_GAINS

BEST = {"gain": 4.9, "rate": 0.019, "speed": 1.3, "position": 0.92, "drift": 0.3, "heading": 1.1, "yaw_rate": 0.043}


def gains(tuning: dict[str, float] = BEST) -> np.ndarray:
    """As `teeter_sim.loops.robot` takes them."""
    drive = {"tilt": 1.0} | {name: tuning[name] for name in ("rate", "speed", "position")}
    turn = {name: tuning[name] for name in ("heading", "yaw_rate")}
    matrix = np.zeros((2, NO_GAINS.shape[1]))
    for row, gain, weights in (matrix[0], tuning["gain"], drive), (matrix[1], -1, turn):
        row[: len(STATES)] = [gain * weights.get(name, 0) / scale for name, scale in STATES.items()]
    matrix[0, DRIFT_LIMIT] = tuning["gain"] * tuning["drift"]
    return matrix
