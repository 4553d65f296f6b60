"""What workers and clients agree on: connections, topics, settings and internal records."""
