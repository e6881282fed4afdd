"""What each parameter means, in a line. The board sends only names and ranges, since words would take its memory."""

from fnmatch import fnmatchcase

MEANINGS = {
    "alpha": "Learning rate: how far one surprise moves an action's value.",
    "shared_alpha": "The learning rate of the value that all actions in a state share.",
    "shrink": "How strongly an action's value is drawn to zero, to stop it drifting. Listed actions only.",
    "notch_hz": "The frequency at which the frame rings, which is hidden from the agent. 0 is none.",
    "gamma": "Discount: how much later rewards count. Nearer 1 looks further ahead.",
    "lambda": "Trace decay: how far back a surprise is credited. 0 is the last decision only.",
    "epsilon": "The size of each try, as a share of the scale. With listed actions, the chance of a try.",
    "reach": "How many actions from the best a random one may be. 0 allows any. Listed actions only.",
    "algorithm": "sarsa learns from the action taken next, and q from the best one.",
    "traces": "Whether a state that is visited again has its trace replaced or added to. Listed actions only.",
    "learning": "off freezes the table and stops exploring.",
    "balance_point": "The tilt that the IMU reads when the robot is balanced.",
    "fall_tilt": "Beyond this tilt it has fallen, and the motors stop.",
    "duty_limit": "The most power that a motor is given. 1 is the whole battery.",
    "low_battery": "Below this it stops. 0 means 85% of the robot file's nominal_v.",
    "auto_arm": "Whether it arms itself when it is laid down and stood up.",
    "calibrated": "Whether the wiring has been found. It will not arm without that.",
    "mount_?": "Which of the IMU's axes lies along this one: x is forward, y left and z up.",
    "encoders_swapped": "Whether the encoder wired as left is on the right wheel.",
    "motors_swapped": "Whether the motor wired as left is on the right wheel.",
    "count_sign_*": "-1 if this wheel's count falls as it rolls forward.",
    "motor_sign_*": "-1 if a positive duty turns this wheel backward.",
    "deadband_*": "The duty at which this wheel starts to turn.",
    "accel_offset_?": "What the accelerometer reads too high along this axis of the chip.",
    "*_bias": "What the gyro reads about this axis while the robot is still.",
}


def meaning(name: str) -> str:
    """Empty for a parameter that Teeter does not know, such as one of a user's program."""
    subgoal, _, feature = name.partition(".")
    if feature:
        return f"The reward for {feature.replace('_', ' ')} in the subgoal {subgoal}. Below 0 it is a cost."
    return next((text for pattern, text in MEANINGS.items() if fnmatchcase(name, pattern)), "")
