"""The file of settings, and the KGACC_* variables. A key is a variable's name without that prefix."""

import json
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..core.errors import SettingsError
from ..core.settings import Settings
from ..text_files import read_text_file
from .terminal import note

_PREFIX, _DEFAULT, _SETTINGS = "KGACC_", Path("kgacc.toml"), "kgacc.settings"
_SECRETS = {
    *("token", "webhook", "judge_key", "sparql_token", "sasl_password", "sasl_token", "ssl_key_password"),
    *("registry_password", "registry_token", "registry_headers", "registry_key_password"),
}
# Those that have no option.
_VARIABLES = {
    *("security_protocol", "compression", "sasl_mechanism", "sasl_username", "sasl_scope", "sasl_extensions"),
    *("sasl_token_url", "registry_username", "contact", "maven_mirror"),
    *(f"{x}_{part}_file" for x in ("ssl", "registry") for part in ("ca", "cert", "key", "key_password")),
    *(f"{x}_{part}_file" for x in ("sasl", "registry") for part in ("password", "token")),
}


def file_settings() -> dict[str, Any] | None:
    """The settings in the file that the running command has read, or None if it has read none."""
    found: dict[str, Any] | None = click.get_current_context().meta.get(_SETTINGS)
    return found


def is_typed() -> bool:
    """Was the file named on the command line?"""
    return click.get_current_context().get_parameter_source("config") == ParameterSource.COMMANDLINE


def as_toml(values: Mapping[str, object]) -> Iterator[str]:
    """The lines of a file with these values. JSON spells them as TOML does, but for tables."""

    def spelled(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join([f"{spelled(key)} = {spelled(x)}" for key, x in value.items()]) + "}"
        return json.dumps(value, ensure_ascii=False)

    return (f"{name} = {spelled('all' if value is None else value)}" for name, value in values.items())


def _key(option: click.Parameter) -> str:
    return str(option.envvar or "").removeprefix(_PREFIX).lower()


def _nearest(name: str, known: Collection[str]) -> str:
    return get_close_matches(name, sorted(known), 1, 0)[0]


def _read(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make the file's values the defaults of the command, and name the variables that nothing reads."""
    if context.resilient_parsing:
        return
    commands = getattr(context.find_root().command, "commands", {}).values()
    known = {_key(x) for command in commands for x in command.params if x.envvar} | _VARIABLES | _SECRETS
    variables = {_PREFIX + name.upper() for name in (*known, "user", "complete")}
    for name in sorted(os.environ.keys() - variables):
        if name.startswith(_PREFIX) and not name.startswith("KGACC_TEST_"):
            note(f"Note: {name} is ignored. The nearest known one is {_nearest(name, variables)}.")
    if not (path := path or (_DEFAULT if _DEFAULT.is_file() else None)):
        return
    values = _values(path, known - _SECRETS - {"config"})
    context.meta[_SETTINGS] = {x: values.pop(x) for x in Settings.__struct_fields__ if x in values}
    for name in _VARIABLES.intersection(values):
        os.environ.setdefault(_PREFIX + name.upper(), str(values[name]))
    context.default_map = {
        x.name: [value] if x.multiple and not isinstance(value, list) else value if x.multiple else str(value)
        for x in context.command.params
        if x.name and (value := values.get(_key(x))) is not None
    }


def _values(path: Path, known: Collection[str]) -> dict[str, Any]:
    try:
        given = tomllib.loads(read_text_file(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    values = {}
    for key, value in given.items():
        if (name := key.lower().replace("-", "_").removeprefix(_PREFIX.lower())) in _SECRETS:
            raise SettingsError(f"{path}: {key} is a secret, so give it as {_PREFIX}{name.upper()} instead")
        if name not in known or name in values:
            cause = (
                "is there twice"
                if name in values
                else f"is no known key. The nearest is {_nearest(name, known)}"
            )
            raise SettingsError(f"{path}: {key!r:.60} {cause}")
        is_path = name in ("state", "dir", "guidelines") or name.endswith("_file")
        values[name] = str(path.parent / Path(str(value)).expanduser()) if is_path else value
    return values


def config_option() -> click.Option:
    return click.Option(
        ["--config"],
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        envvar=f"{_PREFIX}CONFIG",
        is_eager=True,
        expose_value=False,
        callback=_read,
        help=f"A file of settings and options.  [default: {_DEFAULT}, if it is there]",
    )
