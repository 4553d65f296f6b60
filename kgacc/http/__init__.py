"""What the server of the pages and a worker's port have in common."""
