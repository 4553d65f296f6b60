"""Which triples stand for the graph, and when they no longer do. docs/fixes.md explains the method."""
