"""A part of the graph: its triples, its gold, and its share of the sample."""
