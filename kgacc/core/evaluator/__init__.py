"""The state that spans the shards: ghosts, open tasks, and the estimates so far."""
