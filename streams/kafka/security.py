"""TLS and SASL, from the environment, so that no secret appears in a command line."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kgacc.core.errors import SettingsError

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


@dataclass(frozen=True)
class Security:
    protocol: str = "PLAINTEXT"
    tls: ssl.SSLContext | None = None
    mechanism: str = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        protocol = _choice("KGACC_SECURITY_PROTOCOL", _PROTOCOLS)
        username, password = os.environ.get("KGACC_SASL_USERNAME"), _secret("KGACC_SASL_PASSWORD")
        if protocol.startswith("SASL") and not (username and password):
            raise SettingsError(
                f"{protocol} needs KGACC_SASL_USERNAME, and KGACC_SASL_PASSWORD or KGACC_SASL_PASSWORD_FILE"
            )
        if username and not protocol.startswith("SASL"):
            raise SettingsError(
                "KGACC_SASL_USERNAME needs KGACC_SECURITY_PROTOCOL to be SASL_SSL or SASL_PLAINTEXT"
            )
        tls = _tls() if protocol.endswith("SSL") else None
        return cls(protocol, tls, _choice("KGACC_SASL_MECHANISM", _MECHANISMS), username, password)

    def client_options(self) -> dict[str, Any]:
        return {
            "security_protocol": self.protocol,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }


def _choice(variable: str, choices: tuple[str, ...]) -> str:
    if (value := (os.environ.get(variable) or choices[0]).upper()) not in choices:
        raise SettingsError(f"{variable} must be one of {', '.join(choices)}")
    return value


def _secret(variable: str) -> str | None:
    if not (path := os.environ.get(f"{variable}_FILE")):
        return os.environ.get(variable)
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"cannot read {variable}_FILE: {type(error).__name__} on {path}") from None


def _tls() -> ssl.SSLContext:
    variable = "KGACC_SSL_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=os.environ.get(variable) or None)
        if certificate := os.environ.get(variable := "KGACC_SSL_CERT_FILE"):
            key, password = os.environ.get("KGACC_SSL_KEY_FILE") or None, _secret("KGACC_SSL_KEY_PASSWORD")
            context.load_cert_chain(certificate, key, password or "")
    except OSError as error:
        raise SettingsError(f"cannot use {variable}: {error}") from None
    return context
