"""Teeter: a two-wheeled robot that learns to balance on its own microcontroller."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from teeter.errors import TeeterError

if TYPE_CHECKING:
    from teeter.agent.builder import empty_table
    from teeter.cloning.from_policy import table_from_policy
    from teeter.connection import connect
    from teeter.training.pilot import Pilot

__all__ = ["Pilot", "TeeterError", "connect", "empty_table", "table_from_policy"]

_HOMES = {
    "Pilot": "teeter.training.pilot",
    "connect": "teeter.connection",
    "empty_table": "teeter.agent.builder",
    "table_from_policy": "teeter.cloning.from_policy",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `teeter stop` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'teeter' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
