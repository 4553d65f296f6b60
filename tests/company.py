"""The broker that most tests share, as a company has it: TLS, SASL, ACLs, a topic policy and a 1 MB limit."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import trustme
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from streams.broker import Broker, free_port
from streams.broker.node import kafka_jars

from .kafka import BROKER_PROPERTIES

PASSWORD = "correct-horse"
_MODULES = "org.apache.kafka.common.security"
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")


class Company(NamedTuple):
    """Clients of the listener PROXIED are sent to the port of PROXY, where a test can put a `Proxy`."""

    folder: str
    ports: dict[str, int]
    has_policy: bool

    def address(self, listener="PLAINTEXT"):
        return f"127.0.0.1:{self.ports[listener]}"

    def environment(self, protocol="SASL_PLAINTEXT", mechanism="PLAIN", user="kgacc", **changes):
        """The user kgacc may do anything. The users worker and reader may do what ACLs allow them."""
        folder = Path(self.folder)
        variables = {"SECURITY_PROTOCOL": protocol, "SSL_CA_FILE": folder / "ca.pem"}
        if mechanism:
            variables |= {"SASL_MECHANISM": mechanism, "SASL_USERNAME": user}
            variables["SASL_PASSWORD_FILE"] = folder / "password"
        else:
            variables["SSL_CERT_FILE"] = folder / "client.pem"
        return os.environ | {f"KGACC_{name}": str(value) for name, value in (variables | changes).items()}


@contextmanager
def company_broker(folder):
    _write_secrets(folder)
    protocols = {name: name for name in _PROTOCOLS} | {"PROXIED": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    ports = {name: free_port() for name in (*protocols, "PROXY")}
    advertised = ports | {"PROXIED": ports["PROXY"]}
    properties = {
        **BROKER_PROPERTIES,
        "listeners": ",".join(f"{name}://127.0.0.1:{ports[name]}" for name in protocols),
        "advertised.listeners": ",".join(f"{name}://127.0.0.1:{advertised[name]}" for name in protocols),
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "broker.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^.*$/kgacc/",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:kgacc",
        "message.max.bytes": "1000000",
    }
    users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("kgacc", "worker", "reader"))
    logins = {
        "plain": f"plain.PlainLoginModule required {users}",
        "scram-sha-256": "scram.ScramLoginModule required",
        "scram-sha-512": "scram.ScramLoginModule required",
        "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
    }
    for listener in ("sasl_plaintext", "sasl_ssl"):
        for mechanism, login in logins.items():
            properties[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = f"{_MODULES}.{login};"
    if javac := shutil.which("javac"):
        source = Path(__file__).with_name("ManagedPolicy.java")
        subprocess.run([javac, "-cp", kafka_jars(), "-d", folder, source], check=True, capture_output=True)
        for name in ("create.topic", "alter.config"):
            properties[f"{name}.policy.class.name"] = source.stem
    with Broker(folder / "broker", ports["PLAINTEXT"], properties, plugins=[folder]) as broker:
        admin = AdminClient({"bootstrap.servers": broker.address, "log_level": 0})
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion(
                "kgacc", ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            admin.alter_user_scram_credentials([user])["kgacc"].result()
        yield Company(str(folder), ports, bool(javac))


def _write_secrets(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name, host in (("broker", "127.0.0.1"), ("client", "client.example")):
        issued = authority.issue_cert(host)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / f"{name}.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    (folder / "password").write_text(PASSWORD + "\n")
