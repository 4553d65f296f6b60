"""Kafka Connect's envelope, whose schema says which values are decimals, dates and times."""

from base64 import b64decode
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from ...core.records.fields import Declared

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
# By a type's name, the nanoseconds in its unit. It counts from 1970, or a time of day from midnight.
TIME_UNITS = {
    **{f"{maker}Date": 86_400 * 10**9 for maker in (_CONNECT, _DEBEZIUM)},
    **{
        start + kind: unit
        for start, unit in (
            (_CONNECT, 10**6),
            (_DEBEZIUM, 10**6),
            (f"{_DEBEZIUM}Micro", 1000),
            (f"{_DEBEZIUM}Nano", 1),
        )
        for kind in ("Time", "Timestamp")
    },
}


def unwrapped(record: object) -> object:
    """Connect's JsonConverter puts each value beside its schema, unless told not to."""
    if type(record) is dict and record.keys() == {"schema", "payload"}:
        return _explained(record["payload"], record["schema"])
    return record


def number(value: object) -> str | None:
    """The digits of a decimal that is given as its scale and bytes."""
    if isinstance(value, dict) and value.keys() == {"scale", "value"}:
        with suppress(ValueError, TypeError):
            if abs(scale := int(value["scale"])) < 1000 and len(value["value"]) < 1000:
                digits = int.from_bytes(b64decode(value["value"], validate=True), signed=True)
                return f"{Decimal(f'{digits}E{-scale}'):f}"
    return None


def _explained(value: Any, schema: Any) -> object:
    # A schema that does not fit leaves the value as it is.
    with suppress(TypeError, LookupError, AttributeError, OverflowError):
        if (name := schema.get("name")) == f"{_CONNECT}Decimal":
            digits = number({"scale": schema["parameters"]["scale"], "value": value})
            return Declared(digits, value) if digits else value
        if name in TIME_UNITS and type(value) is int:
            moment = datetime(1970, 1, 1) + timedelta(microseconds=value * TIME_UNITS[name] // 1000)
            return Declared(moment.time() if name.endswith("Time") else moment, str(value))
        for field in schema["fields"]:
            if (name := field["field"]) in value:
                value[name] = _explained(value[name], field)
    return value
