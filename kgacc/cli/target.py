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
from ..core.settings import as_options, resolve
from ..runners.embedded import Embedded
from ..runners.protocol import Runner
from ..runners.sqlite import FILE_NAME
from .config import is_typed
from .options import DEFAULT_NAME, Command, flag, name_option, option, person, setting_options
from .terminal import note, remember

_DEFAULT_STATE = Path("kgacc-state")


@dataclass(frozen=True)
class Target:
    state: Path
    broker: str | None
    name: str
    timeout: float
    given: dict[str, Any]

    @property
    def flags(self) -> list[str]:
        """The options that point another command here, from any folder."""
        if self.broker:
            return ["--broker", self.broker, *(["--name", self.name] if self.name != DEFAULT_NAME else [])]
        return ["--state", str(self.state.absolute())]

    @property
    def title(self) -> str:
        return self.name if self.broker or self.name != DEFAULT_NAME else self.state.resolve().name

    @property
    def exists(self) -> bool:
        return bool(self.broker) or (self.state / FILE_NAME).exists()

    def connect(self, *, create: bool = False) -> Runner:
        if create and not self.exists:
            resolve(None, self.given)
        elif not self.exists:
            raise StateError(
                f"there is no state in {self.state}: run `kgacc load FILE`, or give --state or --broker"
            )
        if not self.broker:
            return Embedded(self.state)
        from streams.client import connect

        return connect(self.broker, self.name, self.timeout)

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[Runner]:
        """Yield the runner. With `create`, a missing embedded state is made, with the given settings."""
        with closing(self.connect(create=create)) as runner:
            if create and self.broker:
                # A variable in one producer's shell must not change a whole deployment.
                runner.preview(self.given)
                if (absence := runner.absence()) or (self.given and runner.settings() is None):
                    note(f"Note: {absence or 'give the settings to the first `kgacc worker`'}.")
            elif create:
                runner.configure(self.given, person())
            yield runner

    @contextmanager
    def open_as_stored(self) -> Iterator[Runner]:
        """Open it for a command that cannot try out other settings."""
        with self.open() as runner:
            if runner.preview(self.given):
                raise SettingsError(
                    "this goes by the stored settings: to change them, "
                    f"run `kgacc settings {as_options(self.given)}`"
                )
            yield runner


def target_options(*, show_settings: bool = False) -> Callable[[Command], Command]:
    """Passes a `Target` as `target`."""

    def decorate(command: Command) -> Command:
        @option(
            "--state",
            type=click.Path(path_type=Path),
            default=_DEFAULT_STATE,
            help="The folder that keeps the graph and its labels.",
        )
        @option("--broker", metavar="HOST:PORT", help="Use the workers behind this Kafka broker instead.")
        @name_option
        @option(
            "--timeout",
            type=click.FloatRange(0.1, 1e6),
            default=60,
            metavar="SECONDS",
            help="How long to wait for Kafka and the workers.",
        )
        @setting_options(hidden=not show_settings)
        @wraps(command)
        def collect(
            state: Path,
            broker: str | None,
            name: str,
            timeout: float,
            given: dict[str, Any],
            filed: Any,
            **rest: Any,
        ) -> Any:
            source = click.get_current_context().get_parameter_source
            if broker and source("state") == ParameterSource.COMMANDLINE:
                if source("broker") == ParameterSource.COMMANDLINE:
                    raise click.UsageError("give --state or --broker, not both")
                broker = None
            # On Kafka a file's settings are for the workers, and `settings` must not store them unasked.
            if filed and (is_typed() if show_settings else not broker):
                given = filed | given
            places = {"state": state, "broker": broker, "name": name}
            typed = [x for x, value in places.items() if value and source(x) == ParameterSource.COMMANDLINE]
            if is_typed():
                typed = [x for x, value in places.items() if value and source(x) != ParameterSource.DEFAULT]
            remember([word for x in typed for word in (flag(x), str(places[x]))])
            return command(target=Target(state, broker, name, timeout, given), **rest)

        return collect

    return decorate
