"""Measures coverage and cost by driving the real shard and evaluator on graphs whose truth is known."""
