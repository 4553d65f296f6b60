"""One module for each command, or for two that go together."""
