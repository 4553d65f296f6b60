"""Options that several commands share. Each also comes from a KGACC_* variable."""

import csv
import getpass
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from ..core.settings import Settings, setting_text
from .config import file_settings

Command = Callable[..., Any]
DEFAULT_NAME = "kgacc"
DIRECTORY = click.Path(file_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_DEFAULTS = Settings()


class Whole(click.IntRange):
    """An option's type: a whole number in a range, which the help calls N."""

    def get_metavar(self, *_: object, **__: object) -> str:
        return "N"


def share(value: object) -> float:
    """An option's type: a number from 0 to 1."""
    text = str(value).strip()
    with suppress(ValueError):
        if 0 <= (number := float(text[:-1]) / 100 if text.endswith("%") else float(text)) <= 1:
            return round(number, 12)
    raise click.BadParameter(f"expected a share from 0 to 1, such as 0.9 or 90%, not {text!r}")


def option(name: str, *names: str, **details: Any) -> Callable[[Command], Command]:
    variable = "KGACC_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, *names, envvar=variable, **details)


def _or_none(word: str, convert: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() == word else convert(text)


def _margins(text: str) -> dict[str, float]:
    pairs = (pair.rpartition("=") for pair in text.split(",") if text.lower() != "none")
    margins = {name.strip(): float(margin) for name, _, margin in pairs}
    if "" in margins:
        raise ValueError
    return margins


def _names(text: str) -> tuple[str, ...]:
    names = next(csv.reader([text], skipinitialspace=True), []) if text.lower() != "none" else []
    return tuple(name.strip() for name in names if name.strip())


def _links(text: str) -> dict[str, str]:
    """A comma or an equals sign can also be part of an address."""
    pairs = re.split(r",\s*(?=(?:[^,=]*=)?https?://)", text) if text.lower() != "none" else []
    split = (re.split(r"=\s*(?=https?://)", pair, maxsplit=1) for pair in pairs)
    return {prefix[0].strip() if prefix else "": url.strip() for *prefix, url in split}


# Each setting's placeholder, reader and help. The core checks the values.
_SETTINGS: dict[str, tuple[str, Callable[[str], Any], str]] = {
    "epsilon": ("NUMBER", float, "The margin of error to stay within: 0.05 is 5 points."),
    "confidence": ("NUMBER", float, "The confidence level."),
    "seed": ("INTEGER", int, "Picks the sample.  [default: drawn at random for each new state]"),
    "stratify_by": (
        "source|batch|predicate|score|day|week|weight|none",
        _or_none("none", str.lower),
        "Split the graph into strata, each with its own figure.",
    ),
    "score_bands": (
        "EDGE,EDGE,...",
        lambda text: tuple(map(float, text.split(","))),
        "Edges of the score strata.",
    ),
    "m": ("INTEGER|all", _or_none("all", int), "Triples checked in each draw of an entity."),
    "pool_share": ("NUMBER", float, "Strata under this share of the graph are sampled as one."),
    "stratum_epsilon": ("NUMBER|none", _or_none("none", float), "A margin for each large stratum."),
    "large_share": ("NUMBER", float, "The share from which --stratum-epsilon applies."),
    "margins": ("NAME=NUMBER,...|none", _margins, "Margins for named strata."),
    "unsure": ("bounds|wrong|skip", str.lower, 'How "unsure" verdicts count.'),
    "budget_hours": ("NUMBER|none", _or_none("none", float), "Ask for no labels beyond this many hours."),
    "entity_seconds": ("NUMBER", float, "The cost of identifying an entity."),
    "triple_seconds": ("NUMBER", float, "The cost of checking a triple."),
    "publish_changes": ("true|false", click.BOOL, "Publish estimates whose reason is `changed`."),
    "recall_k": (
        "K,K,...",
        lambda text: tuple(map(int, text.split(","))),
        "Where live mean recall cuts each list.",
    ),
    "reviewers": ("NAME,NAME,...|none", _names, "Labellers whose verdicts overrule the others'."),
    "label_max_age_days": ("NUMBER|none", _or_none("none", float), "Ask again for verdicts older than this."),
    "name_predicates": ("PREDICATE,...|none", _names, "Predicates whose objects name their subjects."),
    "languages": ("TAG,TAG,...", _names, "The languages of names, the best first."),
    "links": ("[PREFIX=]URL,...|none", _links, "Links for ids, with {} where the id goes."),
    "assist": (
        "judge|score|labellers|none",
        _or_none("none", str.lower),
        "Save labels with a judge or with scores, or save reviewers' labels with the others'.",
    ),
    "judge_draws": ("INTEGER|none", _or_none("none", int), "The draws that it sees; with none, 5/epsilon²."),
    "normalise": ("true|false", click.BOOL, 'Count spellings such as "The Beatles" and "beatles" as one.'),
    "window_days": (
        "INTEGER|none",
        _or_none("none", int),
        "Also estimate what has arrived in the last so many days.",
    ),
    "floor": ("SHARE|none", _or_none("none", share), "Label only until the graph is above or below this."),
    "stratum_floor": ("SHARE|none", _or_none("none", share), "A floor for each large stratum."),
    "floor_epsilon": ("NUMBER", float, "The margin at which an undecided floor counts as close."),
    "ask_deleted": (
        "true|false",
        click.BOOL,
        "After fixes, also ask about deleted triples, as of a past date.",
    ),
    "quorum": (
        "INTEGER|auto",
        lambda text: "auto" if text.lower() == "auto" else int(text),
        "The people who must agree on a triple. With auto, two, unless second opinions show few errors.",
    ),
    "double_share": (
        "SHARE|none",
        _or_none("none", share),
        "The share of entities that go to a second person; with none, the first 30 triples and a tenth.",
    ),
}


def _read(values: dict[str, Any]) -> dict[str, Any]:
    """The settings, with those that are text read as their options are."""
    settings = {}
    for name, value in values.items():
        placeholder, read, _ = _SETTINGS[name]
        try:
            settings[name] = read(value.strip()) if isinstance(value, str) else value
        except (ValueError, click.BadParameter):
            raise click.UsageError(f"{flag(name)} takes {placeholder}, not {value!r}") from None
    return settings


def setting_options(*, hidden: bool = False) -> Callable[[Command], Command]:
    """Passes the settings of options and variables as the dict `given`, and a file's as `filed` or None."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> Any:
            typed = {name: text for name in _SETTINGS if (text := arguments.pop(name)) is not None}
            filed = file_settings()
            return command(given=_read(typed), filed=filed and _read(filed), **arguments)

        result: Command = collect
        for name, (placeholder, _, help_) in reversed(_SETTINGS.items()):
            if "[default" not in help_:
                help_ += f"  [default: {setting_text(name, getattr(_DEFAULTS, name))}]"
            result = option(flag(name), name, metavar=placeholder, help=help_, hidden=hidden)(result)
        return result

    return decorate


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for these, in their order."""
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(options), command)


def person() -> str | None:
    """Who runs the command, for the log."""
    with suppress(OSError, KeyError):
        name = os.environ.get("KGACC_USER", "").strip() or getpass.getuser()
        return name[:1024].encode(errors="replace").decode()
    return None


def output_options(*formats: str) -> Callable[[Command], Command]:
    """Passes `format_`: one of `formats`, the first by default."""
    choice = click.Choice(formats, case_sensitive=False)
    format_ = click.option("--format", "format_", type=choice, default=formats[0])
    json = click.option("--json", is_flag=True, help="The same as --format jsonl.")

    def decorate(command: Command) -> Command:
        @wraps(command)
        def choose(json: bool, format_: str, **rest: Any) -> Any:
            return command(format_="jsonl" if json and format_ == formats[0] else format_, **rest)

        result: Command = format_(json(choose))
        return result

    return decorate


shards_option = option(
    "--shards",
    type=Whole(1, 1024),
    help="Parts of the graph on Kafka, fixed at the first start.  [default: 4]",
)
layout_options = together(
    shards_option,
    option("--partitions", type=Whole(1, 1024), default=1, help="Partitions of NAME.deltas, if it is new."),
    option(
        "--deltas-topic", metavar="TOPIC", help="Also read deltas from this topic, which is never altered."
    ),
)
period_options = together(
    click.option("--from", "start", metavar="DATE", help="From this day or month, such as 2026-11."),
    click.option("--to", "end", metavar="DATE", help="Up to this day or month, which is included."),
)
name_option = option("--name", default=DEFAULT_NAME, help="The prefix of the Kafka topics.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one record to a line.")
