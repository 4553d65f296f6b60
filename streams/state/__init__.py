"""A worker's tables, and the write path that keeps them safe."""
