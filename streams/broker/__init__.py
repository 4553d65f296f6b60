"""Apache Kafka on this machine, for trials and tests."""

from .node import KAFKA_VERSION, LOGGER, Broker, end_process, free_port

__all__ = ["KAFKA_VERSION", "LOGGER", "Broker", "end_process", "free_port"]
