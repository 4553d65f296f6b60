"""Settings as both runners store them: a JSON object, with its version beside the values."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..errors import StateError, explain
from ..settings import Settings
from . import versions


def settings_record(settings: Settings) -> dict[str, Any]:
    return {"version": versions.SETTINGS_VERSION, **msgspec.to_builtins(settings)}


def read_settings(record: Mapping[str, Any], where: str) -> Settings:
    """Decode stored settings. One that an earlier version lacked takes its default."""
    values = dict(record)
    try:
        version = msgspec.convert(values.pop("version", 1), int)
        versions.check_version(version, versions.SETTINGS_VERSION, where)
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise StateError(f"{where} is damaged: {explain(error)}") from None
