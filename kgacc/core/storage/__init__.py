"""Rows: the key-value interface, the kinds of row, and how stored formats change."""
