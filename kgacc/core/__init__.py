"""The method, without I/O: shards keep the graph and its sample, the evaluator judges it."""
