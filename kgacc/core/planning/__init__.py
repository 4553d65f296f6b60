"""From figures to work: how many labels the margins and floors need, and which to ask for first."""
