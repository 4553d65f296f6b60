"""What drives the core: the interface of a runner, and the embedded one. The Kafka one is in `streams`."""
