"""kgacc on Kafka: the worker, its client, and a local broker. Nothing here is a public Python name."""
