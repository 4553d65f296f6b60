"""Rows: the key-value interface, the kinds of row, and their versions."""
