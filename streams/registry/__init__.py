"""Values in Avro, Protobuf or JSON Schema, whose schemas a registry holds."""

from .registry import Registry, check_url

__all__ = ["Registry", "check_url"]
