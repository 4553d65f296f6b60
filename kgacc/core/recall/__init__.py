"""Recall against a gold set."""
