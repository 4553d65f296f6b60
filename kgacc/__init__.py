"""A live estimate of a knowledge graph's accuracy. The names below and `metrics` are public."""

from .core.errors import KgaccError, RecordError, SettingsError, StateError
from .core.results import Agreement, Estimate, Labeller, LabelReceipt, RecallAtK, Stratum, Task, Triple
from .monitor import Monitor

__all__ = [
    "Agreement",
    "Estimate",
    "KgaccError",
    "LabelReceipt",
    "Labeller",
    "Monitor",
    "RecallAtK",
    "RecordError",
    "SettingsError",
    "StateError",
    "Stratum",
    "Task",
    "Triple",
]
