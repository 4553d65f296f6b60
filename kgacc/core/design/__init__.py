"""The sample as one table, and the weights with which its rows stand for the graph."""
