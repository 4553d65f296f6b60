"""The state that spans the shards: labels, panels, open tasks, and the estimates so far."""
