"""The serve command."""

import os
import shlex
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from ...text_files import read_text_file
from ..help import explained
from ..options import EXISTING_FILE, Whole, option
from ..target import Target, target_options
from ..terminal import aimed, say
from ..text import plain


@explained(
    {
        "kgacc serve --port 8080": "Serve the pages on this machine.",
        "kgacc serve --host 0.0.0.0 --token-file tokens.txt": "Serve them to a team.",
    },
    takes_settings=True,
)
@option("--port", type=Whole(0, 65535), default=8080, help="0 takes any.")
@option("--host", default="127.0.0.1", help="Any other than loopback needs a token.")
@option("--token-file", type=EXISTING_FILE, help="Lines of TOKEN NAME ROLE, or one token, as in KGACC_TOKEN.")
@option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="Answer only to this name and loopback. Can be repeated.",
)
@option("--guidelines", type=EXISTING_FILE, help="A text file to show to labellers.")
@option("--webhook", metavar="URL", help="Post the alerts here, as Slack, Teams and Discord take them.")
@target_options()
def serve(
    target: Target,
    port: int,
    host: str,
    token_file: Path | None,
    allow_host: tuple[str, ...],
    guidelines: Path | None,
    webhook: str | None,
) -> None:
    """Serve the labelling page and the dashboard.

    It also serves the HTTP API and Prometheus metrics.
    """
    from ...web.guard import Guard
    from ...web.routes import PageOptions
    from ...web.server import serving
    from ...web.tokens import Person, TokenFile, bare_token
    from ...web.webhook import Webhook, webhook_url

    alerts = partial(Webhook, webhook_url(webhook), title=target.title, say=say) if webhook else None
    people: Callable[[], Sequence[Person]] | None = None
    if token_file:
        people = TokenFile(token_file, say)
    elif token := os.environ.get("KGACC_TOKEN", "").strip():
        people = bare_token(token).copy
    guard = Guard(host, people, allow_host)
    pages = PageOptions(
        target.title,
        shlex.join(target.flags),
        read_text_file(guidelines).strip() if guidelines else "",
    )
    with target.open(create=True) as runner:
        settings = runner.settings()
    with suppress(KeyboardInterrupt), serving(target.connect, pages, guard, port, alerts) as address:
        click.echo(f"Dashboard: {address}\nLabelling: {address}label\nStop it with Ctrl-C.")
        named = {x.name for x in (people() if people else ()) if x.name and x.role == "reviewer"}
        if settings and not named <= settings.reviewer_names:
            names = plain(shlex.quote(",".join(sorted(named | settings.reviewer_names))))
            advice = aimed(f"run `kgacc settings --reviewers {names}`")
            click.echo(f"Note: for a reviewer's verdicts to overrule the others', {advice}.")
        threading.Event().wait()
