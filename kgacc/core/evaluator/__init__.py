"""The state that spans the shards: labels, fixes, open tasks, and the estimates so far."""
