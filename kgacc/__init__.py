"""A live estimate of a knowledge graph's accuracy. The names below and `metrics` are public."""

from .core.errors import KgaccError, RecordError, SettingsError, StateError
from .core.results import (
    Agreement,
    Comparison,
    Estimate,
    Labeller,
    LabelReceipt,
    RecallAtK,
    Slice,
    Stratum,
    Task,
    Threshold,
    Triple,
)
from .monitor import Monitor

__all__ = [
    "Agreement",
    "Comparison",
    "Estimate",
    "KgaccError",
    "LabelReceipt",
    "Labeller",
    "Monitor",
    "RecallAtK",
    "RecordError",
    "SettingsError",
    "Slice",
    "StateError",
    "Stratum",
    "Task",
    "Threshold",
    "Triple",
]
