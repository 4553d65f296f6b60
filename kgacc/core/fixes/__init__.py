"""Tells the changes that were made because of a label from the rest. docs/fixes.md explains the method."""
