"""The judge command."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.progress import MofNCompleteColumn, Progress

from ...formats import layouts
from ...formats.decoding import Decoding
from ...llm.prompt import DEFAULT, Prompt
from ...phrasing.words import count
from ...text_files import read_text_file
from ..file_options import FILE, decoding_options
from ..help import explained
from ..judgements import require_judge
from ..options import EXISTING_FILE
from ..target import Target, target_options
from ..terminal import Terminal, note, progress_bar
from ..text import plain

if TYPE_CHECKING:
    from ...llm.run import JudgeRun

_LOG_SECONDS = 10
_LONGEST_NAME = 1024


def _print_prompt(context: click.Context, _: object, given: bool) -> None:
    if given:
        click.echo(DEFAULT, nl=False)
        context.exit()


@explained(
    {
        "kgacc judge --url http://127.0.0.1:8080/v1 --model NAME": (
            "Judge the sample, after `kgacc settings --assist judge`."
        ),
        "kgacc judge triples.csv --out scored.jsonl --url http://127.0.0.1:8080/v1 --model NAME": (
            "Score every triple of a file."
        ),
    },
    takes_settings=True,
)
@click.argument("files", nargs=-1, type=FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write FILES' triples here, with scores: a .jsonl file.",
)
@click.option("--url", required=True, envvar="KGACC_JUDGE_URL", help="Such as http://127.0.0.1:8080/v1.")
@click.option("--model", required=True, envvar="KGACC_JUDGE_MODEL", metavar="NAME", help="The model to ask.")
@click.option("--prompt", type=EXISTING_FILE, help="A prompt of your own, with $triple in it.")
@click.option(
    "--print-prompt",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_prompt,
    help="Print the default prompt, and stop.",
)
@click.option("--parallel", type=click.IntRange(1, 256), default=4, help="Requests at once.")
@click.option("--max-requests", type=click.IntRange(1), help="Stop after this many, counting retries.")
@click.option(
    "--max-tokens", type=click.IntRange(1), help="For each answer.  [default: 8, or 4096 with thoughts]"
)
@click.option(
    "--key-header",
    envvar="KGACC_JUDGE_KEY_HEADER",
    metavar="NAME",
    help="Send the key in this header, such as api-key.",
)
@click.option(
    "--request-timeout",
    type=click.FloatRange(0.01, 1e5),
    default=60,
    metavar="SECONDS",
    help="How long to wait for an answer.",
)
@decoding_options(layouts.DELTAS)
@target_options()
def judge(
    target: Target,
    files: tuple[str, ...],
    out: Path | None,
    reading: dict[str, Any],
    url: str,
    model: str,
    prompt: Path | None,
    parallel: int,
    max_requests: int | None,
    max_tokens: int | None,
    key_header: str | None,
    request_timeout: float,
) -> None:
    """Ask a language model first, so that people label less.

    It asks an OpenAI-compatible server about the sample. With FILES and --out, it scores every triple of
    those files, and needs no state.
    The key comes from KGACC_JUDGE_KEY, or else OPENAI_API_KEY. Run it again to go on where it stopped.
    """
    # Imported late, because aiohttp is slow to load.
    from ...llm.chat import Server, completions_url
    from ...llm.file import FileDocket
    from ...llm.run import Docket, JudgeRun, SampleDocket

    if bool(files) != bool(out) or (reading and not files):
        raise click.UsageError("to score a file, give both FILES and --out")
    if not (0 < len(model := model.strip()) <= _LONGEST_NAME and model.isprintable()):
        raise click.UsageError("--model takes the model's name")
    key = os.environ.get("KGACC_JUDGE_KEY", os.environ.get("OPENAI_API_KEY", "")).strip()
    server = Server(completions_url(url), model, key, request_timeout, max_tokens, key_header)
    asking = Prompt(read_text_file(prompt), str(prompt)) if prompt else Prompt()
    with ExitStack() as stack:
        docket: Docket
        if out:
            docket = scored = stack.enter_context(
                FileDocket.open(files, Decoding(**reading), out, Terminal())
            )
            if scored.done:
                click.echo(f"{plain(str(out))} has {count(scored.done, 'triple')} already.")
        else:
            runner = stack.enter_context(target.open(create=target.exists))
            require_judge(runner.settings())
            docket = SampleDocket(runner)
        run = JudgeRun(docket, server, asking, parallel)
        try:
            with _progress(run) as show:
                run.run(max_requests, show)
        finally:
            click.echo(
                f"Judged {count(run.judged, 'triple')} in {count(run.requests, 'request')}; "
                f"{run.skipped:,} without a clear answer; {run.total - run.judged - run.skipped:,} left."
            )
            if any(run.tokens):
                click.echo("Tokens: {:,} in the prompts, and {:,} in the answers.".format(*run.tokens))
    if run.last_trouble:
        note(f"The last trouble: {run.last_trouble}.")
    if run.is_capped or run.failed:
        note(f"{'Stopped at --max-requests. ' * run.is_capped}Run it again to go on.")
    if run.failed or (out and scored.refused):
        raise SystemExit(1)


@contextmanager
def _progress(run: "JudgeRun") -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    logged_at = time.monotonic()
    with progress_bar(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        bar = progress.add_task("Judging", total=None)

        def show() -> None:
            nonlocal logged_at
            progress.update(bar, completed=(done := run.judged + run.skipped + run.failed), total=run.total)
            if progress.disable and time.monotonic() - logged_at >= _LOG_SECONDS:
                logged_at = time.monotonic()
                note(f"{done:,} of {count(run.total, 'triple')}")

        yield show
