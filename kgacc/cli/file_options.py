"""The options that say how to read files, and a worker's messages."""

import codecs
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click
from pyoxigraph import NamedNode

from ..core.records.fields import field_name
from ..core.records.tags import tag_key
from ..formats.catalogue import formats_for
from ..formats.decoding import Decoding
from ..formats.layouts import DELTAS, JUDGEMENTS, LABELS, NAMES, RANKINGS, Layout
from ..formats.message import MESSAGE_FORMATS
from .options import Command

FILE = click.Path(exists=True, allow_dash=True)
_FIELDS = DELTAS.known | JUDGEMENTS.known | LABELS.known | NAMES.known | RANKINGS.known


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not a known encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _base(iri: str) -> str:
    try:
        return NamedNode(iri).value
    except ValueError:
        raise click.BadParameter("expected an absolute IRI, such as http://example.org/") from None


def read_columns(texts: Sequence[str]) -> dict[str, str]:
    # A path can hold commas too.
    pairs = [
        x.partition("=") for text in texts for x in re.split(r",(?=\s*[\w.: ]+=|\s*$)", text) if x.strip()
    ]
    columns = {field_name(field): column.strip() for field, _, column in pairs}
    if not (all(field in _FIELDS or tag_key(field) for field in columns) and all(columns.values())):
        raise click.BadParameter(
            "expected FIELD=COLUMN pairs, such as s=head,p=relation,o=tail", param_hint="--columns"
        )
    return columns


class _Repeated(click.types.StringParamType):
    """An option that can be repeated, whose variable is one value although it has spaces."""

    envvar_list_splitter = "\n"


def decoding_options(layout: Layout, *, worker: bool = False) -> Callable[[Command], Command]:
    """Passes the fields of a `Decoding` that were given as the dict `reading`."""
    formats = MESSAGE_FORMATS if worker else formats_for(layout)
    flag, repeated = {"is_flag": True, "default": None}, {"multiple": True, "type": _Repeated()}
    default = (
        "For messages without a Content-Type.  [default: json]"
        if worker
        else "By default, from the extension."
    )
    options: dict[str, dict[str, Any]] = {
        "--format": {
            "type": click.Choice(formats, case_sensitive=False),
            "metavar": "NAME",
            "help": f"One of {', '.join(formats)}. {default}",
        },
        "--columns": {
            **repeated,
            "metavar": "FIELD=COLUMN,...",
            "help": "Columns with other names. Also paths, as s=head.name, and constants, as p==mentions.",
        },
        "--records": {"metavar": "PATH", "help": "The list of records in each JSON document."},
        "--keep": {**repeated, "metavar": "COLUMN=VALUE", "help": "Read only such rows. * is any value."},
        "--drop": {**repeated, "metavar": "COLUMN=VALUE", "help": "Leave out such rows."},
        "--map": {
            **repeated,
            "metavar": "VALUE=MEANING,...",
            "help": "Other words for add and delete, or for correct, wrong and unsure.",
        },
        "--ignore": {**repeated, "metavar": "COLUMN", "help": "This column does not matter."},
    }
    if not worker:
        options |= {
            "--encoding": {
                "type": _encoding,
                "metavar": "NAME",
                "help": "The text encoding.  [default: utf-8]",
            },
            "--no-header": {**flag, "help": "The table has none. --columns then goes by numbers."},
            "--no-quotes": {**flag, "help": "Quotes in the table are part of its text."},
            "--backslashes": {**flag, "help": "A backslash in the table escapes the next character."},
            "--unquote": {**flag, "help": "Take away one more pair of quotes round each term."},
        }
    if layout is LABELS:
        options["--day-first/--month-first"] = {
            "default": None,
            "help": "How to read a date such as 03/04/2026.",
        }
    if layout.holds_graphs:
        patterns = {"multiple": True, "metavar": "PATTERN"}
        options["--strict/--lenient"] = {
            "default": None,
            "help": "Hold RDF to its standard.  [default: lenient]",
        }
        options["--base"] = {"type": _base, "metavar": "IRI", "help": "What relative IRIs are relative to."}
        options["--include"] = {**patterns, "help": "Keep only predicates that match, with * as a wildcard."}
        options["--exclude"] = {**patterns, "help": "Leave out predicates that match. Both can be repeated."}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> Any:
            values = {name: arguments.pop(name, None) for name in Decoding.__struct_fields__}
            reading = {k: v for k, v in values.items() if v is not None and v != ()}
            if "columns" in reading:
                reading["columns"] = read_columns(reading["columns"])
            try:
                Decoding(**reading)
            except ValueError as error:
                raise click.UsageError(f"--keep, --drop or --map: {error}") from None
            return command(reading=reading, **arguments)

        result: Command = collect
        for name, details in reversed(options.items()):
            # A variable would also reach the files of other commands, so only the worker has them.
            variable = "KGACC_" + name[2:].partition("/")[0].upper() if worker else None
            result = click.option(name, envvar=variable, **details)(result)
        return result

    return decorate
