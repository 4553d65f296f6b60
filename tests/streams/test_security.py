"""Every client, the worker's included, on listeners that demand SASL or a certificate."""

import asyncio
import json
import time
from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from urllib.parse import parse_qs, urlsplit

import pytest

from streams.kafka.security import Security

from ..company import PASSWORD
from ..helpers import answering, run

T = {"s": "a", "p": "b", "o": "c"}
AWS = {
    "AWS_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
    "AWS_SECRET_ACCESS_KEY": "secret-horse",
}


def token(seconds=600):
    """Unsigned, which the broker's validator for tests accepts."""
    claims = {"sub": "kgacc", "iat": int(time.time()) - 100, "exp": int(time.time()) + seconds}
    parts = (
        urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
        for part in ({"alg": "none"}, claims)
    )
    return ".".join(parts) + "."


def audit(deployment, address, env):
    flags, worker = deployment.flags_at(address), deployment.start(env=env, address=address, shards=1)
    run("load", *flags, "-", input=json.dumps(T), env=env)
    run("label", *flags, "-", input=json.dumps({**T, "verdict": "wrong"}), env=env)
    assert "0.0%, by the labellers" in run("estimate", *flags, env=env).stdout
    assert PASSWORD not in worker.log and "eyJ" not in worker.log


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", None),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
    ],
)
def test_a_worker_and_the_commands(company, deployment, protocol, mechanism):
    audit(deployment, company.address(protocol), company.environment(protocol, mechanism))


def test_oauthbearer_with_client_credentials(company, deployment):
    asked = []

    def grant(request):
        asked.append((request.headers["Authorization"], parse_qs(request.body.decode())))
        return 200, {"access_token": token(), "expires_in": "600"}

    with answering(grant) as url:
        more = {"SASL_TOKEN_URL": url, "SASL_SCOPE": "kafka", "SASL_EXTENSIONS": "logicalCluster=lkc-1"}
        audit(deployment, company.address("SASL_SSL"), company.environment("SASL_SSL", "OAUTHBEARER", **more))
    form = {"grant_type": ["client_credentials"], "scope": ["kafka"]}
    # One for the worker and one for each command, however many connections they open.
    assert asked == [("Basic " + b64encode(f"kgacc:{PASSWORD}".encode()).decode(), form)] * 4


def test_oauthbearer_with_a_file_that_is_rotated(company, deployment, tmp_path, monkeypatch):
    (file := tmp_path / "token").write_text(token(-50))
    env = company.environment(mechanism="OAUTHBEARER", SASL_TOKEN_FILE=file)
    address = company.address("SASL_PLAINTEXT")
    assert "credentials" in run("estimate", *deployment.flags_at(address), env=env, status=1).stderr
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    tokens = Security.from_environment().tokens
    expired = asyncio.run(tokens.token())
    file.write_text(token() + "\n")
    assert expired != asyncio.run(tokens.token()) == file.read_text().strip()
    audit(deployment, address, env)


def test_msk_iam_sends_what_the_signer_makes(company, monkeypatch):
    env = company.environment(mechanism="AWS_MSK_IAM") | AWS
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    options = Security.from_environment().client_options()
    url = urlsplit(
        urlsafe_b64decode(asyncio.run(options["sasl_oauth_token_provider"].token()) + "==").decode()
    )
    query = parse_qs(url.query)
    assert (options["sasl_mechanism"], url.hostname) == ("OAUTHBEARER", "kafka.eu-west-1.amazonaws.com")
    assert query["Action"] == ["kafka-cluster:Connect"] and query["X-Amz-Credential"][0].startswith(
        "AKIDEXAMPLE/"
    )
    # Only MSK can accept it.
    refused = run("estimate", "--broker", company.address("SASL_PLAINTEXT"), env=env, status=1).stderr
    assert "credentials" in refused and "horse" not in refused


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"SASL_PASSWORD_FILE": "", "SASL_PASSWORD": "mistyped-horse"}, 1, "uthentication"),
        ({"SSL_CA_FILE": "other-ca.pem"}, 1, "certificate verify failed"),
        ({"SSL_CA_FILE": "missing.pem"}, 2, "cannot use KGACC_SSL_CA_FILE"),
        ({"SASL_PASSWORD_FILE": ""}, 2, "needs KGACC_SASL_USERNAME"),
        ({"SASL_MECHANISM": "oauthbearer"}, 2, "needs KGACC_SASL_TOKEN"),
        (
            {"SASL_MECHANISM": "oauthbearer", "SASL_TOKEN_URL": "not a URL"},
            1,
            "no token from KGACC_SASL_TOKEN_URL",
        ),
    ],
)
def test_a_refusal_is_one_line_without_the_secret(company, changes, status, cause):
    env = company.environment("SASL_SSL", **changes)
    result = run(
        "worker", "--broker", company.address("SASL_SSL"), env=env, status=status, cwd=company.folder
    )
    [line] = result.stderr.splitlines()
    assert cause in line and "horse" not in line
