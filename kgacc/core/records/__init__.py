"""Records that come in: deltas, labels, names and judgements, with their limits."""
