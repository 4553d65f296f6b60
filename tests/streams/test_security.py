"""Every client, the worker's included, on listeners that demand SASL or a certificate."""

import json
import os
from contextlib import closing

import pytest
import trustme
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from streams.broker import Broker, free_port

from ..helpers import run
from ..kafka import BROKER_PROPERTIES, Deployment

pytestmark = pytest.mark.kafka
PASSWORD = "correct-horse"
T = {"s": "a", "p": "b", "o": "c"}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name, host in (("broker", "127.0.0.1"), ("client", "client.example")):
        issued = authority.issue_cert(host)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / f"{name}.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    (folder / "password").write_text(PASSWORD + "\n")
    ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL", "CONTROLLER")}
    properties = {
        **BROKER_PROPERTIES,
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(
            f"{n}:{n.replace('CONTROLLER', 'PLAINTEXT')}" for n in ports
        ),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "broker.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "listener.name.ssl.ssl.client.auth": "required",
    }
    modules = "org.apache.kafka.common.security"
    for listener in ("listener.name.sasl_plaintext", "listener.name.sasl_ssl"):
        plain = f'{modules}.plain.PlainLoginModule required user_kgacc="{PASSWORD}";'
        properties[f"{listener}.plain.sasl.jaas.config"] = plain
        for bits in (256, 512):
            scram = f"{modules}.scram.ScramLoginModule required;"
            properties[f"{listener}.scram-sha-{bits}.sasl.jaas.config"] = scram
    with Broker(folder / "broker", ports["PLAINTEXT"], properties) as broker:
        admin = AdminClient({"bootstrap.servers": broker.address})
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion(
                "kgacc", ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            admin.alter_user_scram_credentials([user])["kgacc"].result()
        yield folder, ports


def environment(folder, protocol, mechanism, **changes):
    variables = {"SECURITY_PROTOCOL": protocol, "SSL_CA_FILE": folder / "ca.pem"}
    if mechanism:
        variables |= {"SASL_MECHANISM": mechanism, "SASL_USERNAME": "kgacc"}
        variables["SASL_PASSWORD_FILE"] = folder / "password"
    else:
        variables["SSL_CERT_FILE"] = folder / "client.pem"
    return os.environ | {f"KGACC_{name}": str(value) for name, value in (variables | changes).items()}


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", None),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
    ],
)
def test_a_worker_and_the_commands(secured, tmp_path, protocol, mechanism):
    folder, ports = secured
    env = environment(folder, protocol, mechanism)
    with closing(Deployment(f"127.0.0.1:{ports['PLAINTEXT']}", tmp_path)) as deployment:
        flags = deployment.flags
        flags[1] = f"127.0.0.1:{ports[protocol]}"
        worker = deployment.start(env=env, shards=1)
        run("load", *flags, "-", input=json.dumps(T), env=env)
        run("label", *flags, "-", input=json.dumps({**T, "verdict": "wrong"}), env=env)
        assert "0.0%, by the labellers" in run("estimate", *flags, env=env).stdout
        assert PASSWORD not in worker.log


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"SASL_PASSWORD_FILE": "", "SASL_PASSWORD": "mistyped-horse"}, 1, "uthentication"),
        ({"SSL_CA_FILE": "other-ca.pem"}, 1, "certificate verify failed"),
        ({"SSL_CA_FILE": "missing.pem"}, 2, "cannot use KGACC_SSL_CA_FILE"),
        ({"SASL_PASSWORD_FILE": ""}, 2, "needs KGACC_SASL_USERNAME"),
    ],
)
def test_a_refusal_is_one_line_without_the_secret(secured, changes, status, cause):
    folder, ports = secured
    env = environment(folder, "SASL_SSL", "PLAIN", **changes)
    result = run("worker", "--broker", f"127.0.0.1:{ports['SASL_SSL']}", env=env, status=status, cwd=folder)
    [line] = result.stderr.splitlines()
    assert cause in line and "horse" not in line
