"""People's verdicts, and what they add up to."""
