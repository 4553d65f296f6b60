"""The dashboard, the labelling page and the HTTP API, over either runner."""
