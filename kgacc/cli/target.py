"""Opens the state directory or the Kafka deployment that a command works on."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..core.errors import SettingsError, StateError
from ..core.results import Estimate, Task
from ..core.settings import resolve
from ..embedded import Embedded
from ..runner import Runner
from ..sqlite import FILE_NAME
from .options import Command, name_option, option, setting_options, setting_text


@dataclass(frozen=True)
class Target:
    state: Path
    broker: str | None
    name: str
    timeout: float
    given: dict[str, Any]

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[Runner]:
        """With `create`, an embedded state is made if it is missing, and takes the given settings."""
        if self.broker:
            from streams.client import Client
            from streams.cluster import Cluster
            from streams.topics import Topics

            with closing(Client(Cluster(self.broker), Topics(self.name), self.timeout)) as client:
                self._check_against_worker(client)
                yield client
            return
        if not (self.state / FILE_NAME).exists():
            if not create:
                raise StateError(
                    f"there is no state in {self.state}: run `kgacc load FILE`, or give --state or --broker"
                )
            resolve(None, self.given)
        with closing(Embedded(self.state)) as embedded:
            if create:
                embedded.configure(self.given)
            yield embedded

    def preview(self, runner: Runner) -> tuple[Estimate, list[Task]] | None:
        """What a reading command shows if its settings differ from the stored ones, which stay."""
        stored = runner.settings() if self.given else None
        if isinstance(runner, Embedded) and stored and (settings := resolve(stored, self.given)) != stored:
            return runner.preview(settings)
        return None

    def _check_against_worker(self, client: Runner) -> None:
        if not self.given:
            return
        stored = client.settings()
        settings = resolve(stored, self.given)
        if stored is None:
            click.echo(
                "Note: over --broker, settings take effect only when given to `kgacc worker`.", err=True
            )
        for name in self.given:
            if stored and getattr(settings, name) != getattr(stored, name):
                raise SettingsError(
                    f"{name} is {setting_text(name, getattr(stored, name))} for the workers of {self.name}. "
                    "Over --broker, change it by restarting `kgacc worker` with the new value."
                )


def target_options(*, show_settings: bool = False) -> Callable[[Command], Command]:
    """Passes a `Target` as `target`."""

    def decorate(command: Command) -> Command:
        @option(
            "--state",
            type=click.Path(path_type=Path),
            default="kgacc-state",
            show_default=True,
            help="The embedded state's directory.",
        )
        @option("--broker", metavar="HOST:PORT", help="Use the workers behind this Kafka broker instead.")
        @name_option
        @option(
            "--timeout",
            type=click.FloatRange(0.1, 1e6),
            default=60,
            metavar="SECONDS",
            show_default=True,
            help="How long to wait for Kafka and the workers.",
        )
        @setting_options(hidden=not show_settings)
        @wraps(command)
        def collect(
            state: Path, broker: str | None, name: str, timeout: float, given: dict[str, Any], **rest: Any
        ) -> Any:
            source = click.get_current_context().get_parameter_source
            if broker and source("state") == ParameterSource.COMMANDLINE:
                if source("broker") == ParameterSource.COMMANDLINE:
                    raise click.UsageError("give --state or --broker, not both")
                broker = None
            return command(target=Target(state, broker, name, timeout, given), **rest)

        return collect

    return decorate
