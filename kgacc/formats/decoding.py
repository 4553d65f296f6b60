"""The formats, and the choices that say how to read one."""

from collections.abc import Mapping

import msgspec

from ..core.records import field_name

RECORD_FORMATS = ("json", "jsonl", "csv", "tsv", "xlsx")
EVENT_FORMATS = ("debezium", "wikidata")
FORMATS = (*RECORD_FORMATS, "nt", "nq", "ttl", "rdfp", *EVENT_FORMATS)
JSON_FORMATS = ("json", "jsonl", *EVENT_FORMATS)


class Decoding(msgspec.Struct, frozen=True, omit_defaults=True):
    """`columns` goes from a field to its column. `include` and `exclude` are patterns for predicates."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    strict: bool = False
    columns: dict[str, str] = {}
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def field_of(self, column: object) -> str:
        """Empty for a column whose field has been given to another."""
        name = field_name(column)
        for field, named in self.columns.items():
            if name == field_name(named):
                return field
        return "" if name in self.columns else name

    def renamed(self, record: object) -> object:
        if self.columns and isinstance(record, Mapping):
            return {self.field_of(column): value for column, value in record.items()}
        return record
