"""Each import of this gives a new, empty module, from which `stand_ins` makes a copy of one of MicroPython's."""

__doc__ = ""  # the build drops a module that has no statement
