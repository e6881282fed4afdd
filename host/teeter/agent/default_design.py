"""The default agent. It is the same for every robot, and holds nothing of any robot's model.

Its hint is a lean, and its reward is the fall in that lean's size. The hint does not say which way to drive, or how
hard. Grids over the plain states stand beside the one over the lean, so that it can correct the hint.
Steering is learned in the same way.
"""

from collections.abc import Sequence

from teeter.agent.design import Design, Feature, Grid, Learning, Subgoal

# lean = tilt + RATE x rate + (SPEED x speed + POSITION x position, limited to MOST_DRIFT), in radians
RATE, SPEED, POSITION, MOST_DRIFT = 0.028, 1.0, 0.45, 0.28
# veer = (heading, limited to MOST_HEADING) + YAW_RATE x yaw rate
YAW_RATE, MOST_HEADING = 0.05, 0.25
SATURATION = 2  # of every feature, which is how those limits are made


def both_ways(sizes: Sequence[float], zero: bool = True) -> list[float]:
    """Rising sizes, with their negatives before them."""
    return [*(-size for size in reversed(sizes)), *[0.0] * zero, *sizes]


def default_design() -> Design:
    drift, heading = MOST_DRIFT / SATURATION, MOST_HEADING / SATURATION
    return Design(
        learning=Learning.model_validate(
            {"algorithm": "q", "alpha": 0.16, "shared_alpha": 0.02, "gamma": 0.78, "lambda": 0.95, "epsilon": 0.33}
        ),
        features={
            "drift": Feature(of={"speed": round(SPEED / drift, 2), "position": round(POSITION / drift, 2)}),
            "lean": Feature(of={"tilt": 1, "rate": RATE, "drift": drift}),
            "lean_size": Feature(kind="abs", of={"lean": 4}),
            "leaning": Feature(of={"lean_size": 1}, change=True),
            "half_speed": Feature(of={"speed": 0.5, "speed_goal": 0.5}),
            "spurt": Feature(of={"rate": 0.125}, change=True),
            "jerk": Feature(of={"last_drive": 1}, change=True),
            "roughness": Feature(kind="square", of={"jerk": 1}),
            "astray": Feature(of={"heading": 1 / heading}),
            "veer": Feature(of={"astray": heading, "yaw_rate": YAW_RATE}),
            "veer_size": Feature(kind="abs", of={"veer": 1.5}),
            "veering": Feature(of={"veer_size": 1}, change=True),
        },
        subgoals=[
            Subgoal(
                name="stand",
                scale="lean_size",
                grids=[
                    Grid(thresholds={"lean": [0.02, 0.06, 0.13, 0.3]}, sharing=1, typical=0.15),
                    Grid(thresholds={"half_speed": [0.15, 0.3, 0.6, 1.2]}, rate=0.05, sharing=0.1, typical=0.045),
                    Grid(thresholds={"rate": [1, 3, 6]}, rate=0.02, sharing=0.16, typical=1.6),
                    Grid(thresholds={"spurt": [0.5]}, rate=0, sharing=0.07, typical=0.08),
                ],
                weights={"leaning": -1, "roughness": -0.3},
            ),
            Subgoal(
                name="steer",
                channel="turn",
                scale="veer_size",
                grids=[
                    Grid(thresholds={"veer": [0.01, 0.05, 0.3]}, rate=0.4, sharing=0.3, typical=0.17),
                    Grid(thresholds={"turn_goal": [1, 4]}, rate=0.05, sharing=0.1, typical=1),
                    Grid(thresholds={"yaw_rate": [1, 4]}, rate=0.02, sharing=0.1, typical=2),
                ],
                weights={"veering": -1},
            ),
        ],
    )
