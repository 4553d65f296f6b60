"""The runner that commands use with --broker."""

from .client import Client

__all__ = ["Client"]
