"""A live estimate of a knowledge graph's accuracy. Only the names below are public."""

from .core.errors import KgaccError, RecordError, SettingsError, StateError
from .core.results import Estimate, LabelReceipt, Stratum, Task, Triple
from .monitor import Monitor

__all__ = [
    "Estimate",
    "KgaccError",
    "LabelReceipt",
    "Monitor",
    "RecordError",
    "SettingsError",
    "StateError",
    "Stratum",
    "Task",
    "Triple",
]
