"""Gives each new state a seed of its own, so that cleaning one audit's sample does not clean another's."""

import secrets

from ..core.settings import Settings


def new_settings() -> Settings:
    """The defaults, with a random seed that is small enough for any reader of JSON."""
    return Settings(seed=secrets.randbits(48))
