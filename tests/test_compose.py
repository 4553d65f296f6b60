"""docker-compose.yml without a Docker engine: Compose checks it, and its commands run natively."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from streams.broker import KAFKA_VERSION, Broker, end_process, free_port

from .helpers import ROOT, missing, run, wait_for


def test_compose_accepts_the_file():
    for compose in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            break
    else:
        missing("Docker Compose")
    services = json.loads(subprocess.check_output([*compose, "config", "--format", "json"], cwd=ROOT))[
        "services"
    ]
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all(
        services[name]["healthcheck"] and services[name]["volumes"]
        for name in ("kafka", "worker-1", "worker-2")
    )


@pytest.mark.kafka
def test_its_commands_run_natively(tmp_path):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ports = {port: free_port() for port in (19092, 19093, 9092)}

    def native(text, **replacements):
        text = str(text).replace("kafka:", "127.0.0.1:").replace("://:", "://127.0.0.1:")
        for port, local in ports.items():
            text = text.replace(f":{port}", f":<{local}>")
        for old, new in replacements.items():
            text = text.replace(old, str(new))
        return text.replace(":<", ":").replace(">", "")

    def process(name, command, port):
        words = [native(word, **{"/data": tmp_path / name, "8081": port}) for word in command]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return {"args": words, "env": {**os.environ, **services[name]["environment"], "PATH": path}}

    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): native(value)
        for name, value in services["kafka"]["environment"].items()
        if name != "KAFKA_LOG_DIRS"
    }
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path / "kafka", ports[9092], properties))
        checks = []
        for name in ("worker-1", "worker-2"):
            port = free_port()
            stack.callback(end_process, subprocess.Popen(**process(name, services[name]["command"], port)))
            checks.append(process(name, services[name]["healthcheck"]["test"][1:], port))
        wait_for(lambda: not any(subprocess.run(**check, capture_output=True).returncode for check in checks))
        story = subprocess.check_output(**process("feed", services["feed"]["command"], 0), text=True)
        assert "In all," in story
        assert "status    ok" in run("estimate", "--broker", broker.address, "--name", "demo").stdout
