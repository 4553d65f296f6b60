"""Further answers from the labels in hand: slices, thresholds, and differences between versions."""
