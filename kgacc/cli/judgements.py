"""A judge's side of the `tasks` and `label` commands."""

from collections.abc import Sequence

import click

from ..core.errors import RecordError, SettingsError
from ..core.inputs import JUDGEMENTS
from ..core.records.fields import field_name
from ..core.records.judgement import Judgement, parse_judgement
from ..core.records.spellings import MISSING_WORDS
from ..core.settings import Settings
from ..formats import layouts
from ..formats.decoding import Decoding
from ..jobs.feed import Feed
from ..phrasing.words import count
from .target import Target
from .terminal import Terminal, aimed, note
from .text import plain

_HOW_TO_START = "run `kgacc settings --assist judge`"


def require_judge(settings: Settings | None) -> None:
    if settings and settings.assist != "judge":
        raise SettingsError(f"this graph takes no judge yet: {_HOW_TO_START}")


def take_judgements(target: Target, files: Sequence[str], decoding: Decoding, by: str | None) -> None:
    def parse(record: object) -> list[Judgement]:
        if not isinstance(record, dict):
            return [parse_judgement(record)]
        said = {field_name(name): value for name, value in record.items()}
        # As on a sheet of labels, a blank cell leaves its task open.
        cells = [said[name] for name in ("probability", "verdict") if name in said] or [said.get("label")]
        if all(isinstance(cell, str) and cell.strip().lower() in MISSING_WORDS for cell in cells):
            return []
        return [parse_judgement({**said, "by": said.get("by") or by})]

    with target.open(create=True) as runner:
        feed: Feed[Judgement] = Feed(
            layouts.JUDGEMENTS, parse, lambda batch: runner.apply(JUDGEMENTS, batch), Terminal()
        )
        try:
            feed.read(files, decoding)
        finally:
            feed.keep_refusals(runner)
            click.echo(
                f"Stored {count(feed.delivered, 'judgement')}; {feed.skipped:,} left blank; "
                f"{feed.refused:,} refused."
            )
        if (settings := runner.settings()) and settings.assist != "judge":
            note(f"They are not used yet: {aimed(_HOW_TO_START)}.")
        elif not target.broker:
            estimate = runner.estimate()
            click.echo(
                f"In the sample, {estimate.judged:,} are judged and {estimate.unjudged:,} are waiting."
            )
    if feed.refused:
        raise SystemExit(1)


def retract_judge(target: Target, name: str) -> None:
    with target.open() as runner:
        before = runner.estimate()
        runner.apply(JUDGEMENTS, [Judgement("", None, name, retract=True)])
        reopened = runner.estimate().unjudged - before.unjudged
        if reopened <= 0 and before.judged and (runner.settings() or Settings()).assist == "judge":
            raise RecordError(
                f"{name!r} has judged nothing in the sample. A judge's name is its `by`, or its --model; "
                "without either, it is anonymous"
            )
    click.echo(f"Retracted the judgements by {plain(name)}; {count(reopened, 'triple')} to judge again.")
