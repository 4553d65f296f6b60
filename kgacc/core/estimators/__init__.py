"""From observations and verdicts to figures. Each file is one method, and none keeps state."""
