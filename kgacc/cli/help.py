"""Help at the terminal: commands by job, examples and common options first, and Tab completion."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from .config import config_option

_LONGEST_SUMMARY = 200
_SHELLS = {one.name: one for one in (BashComplete, ZshComplete, FishComplete)}


class Jobs(click.Group):
    """A group that lists its commands under the jobs that they do."""

    def __init__(self, name: str, jobs: Mapping[str, Sequence[click.Command]], **details: Any) -> None:
        super().__init__(name, [one for own in jobs.values() for one in own], **details)
        self._jobs = jobs

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in self._jobs.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{x.name:<{width}}", x.get_short_help_str(_LONGEST_SUMMARY)) for x in commands]
                )
        click.Command.format_options(self, ctx, formatter)


class Explained(click.Command):
    """A command with examples. The options that they use are its common ones."""

    def __init__(self, *args: Any, examples: Mapping[str, str], **details: Any) -> None:
        super().__init__(*args, **details)
        self.examples = examples
        self.params.append(config_option())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            # Not wrapped, so that each can be copied.
            for line, meaning in self.examples.items():
                formatter.write_text(f"# {meaning}")
                formatter.write(f"{'':>{formatter.current_indent}}{line}\n")
        used = {word for line in self.examples for word in line.split()} | {"--state"}
        sections: dict[str, list[tuple[str, str]]] = {"Common options": [], "Advanced options": []}
        for one in self.get_params(ctx):
            if record := one.get_help_record(ctx):
                sections["Common options" if used.intersection(one.opts) else "Advanced options"].append(
                    record
                )
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def explained(examples: Mapping[str, str], takes_settings: bool = False) -> Callable[[Any], Explained]:
    """Makes a command. `examples` has what each does, by its line."""
    epilog = "It also takes the options of `kgacc settings`." if takes_settings else None
    return click.command(cls=Explained, examples=examples, epilog=epilog)


@explained(
    {
        "kgacc completion bash >> ~/.bashrc": "For bash. It takes effect in the next shell.",
        "kgacc completion zsh >> ~/.zshrc": "For zsh.",
        "kgacc completion fish > ~/.config/fish/completions/kgacc.fish": "For fish.",
    }
)
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script that lets Tab complete commands and options."""
    click.echo(_SHELLS[shell](context.find_root().command, {}, "kgacc", "_KGACC_COMPLETE").source())
