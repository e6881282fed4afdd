"""The parts: IMUs, motors and encoders, and what differs between the chips."""
