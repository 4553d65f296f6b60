"""From draws and verdicts to an interval, a forecast and what to ask. Nothing here keeps state."""
