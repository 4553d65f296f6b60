"""Other systems' change events."""
