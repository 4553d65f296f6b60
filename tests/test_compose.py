"""docker-compose.yml without a Docker engine: Compose checks it, and its commands run natively."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml

from streams.broker import KAFKA_VERSION, Broker, end_process, free_port

from .helpers import ROOT, missing, program, run, wait_for

MONITORING = ROOT / "monitoring"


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
@pytest.mark.long
def test_its_commands_run_natively_and_prometheus_answers_grafanas_queries(tmp_path):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ports = {port: free_port() for port in (19092, 19093, 9092, 8080, 9090)}
    health_ports = {"worker-1": free_port(), "worker-2": free_port()}
    (tmp_path / "token").write_text("local-demo")

    def native(text, name=""):
        """Container names, ports and paths as they are on one machine, on loopback."""
        words = {
            **{f"{worker}:8081": f"127.0.0.1:{port}" for worker, port in health_ports.items()},
            **dict.fromkeys(("kafka:", "serve:"), "127.0.0.1:"),
            "://:": "://127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "8081": health_ports.get(name),
            "/data": tmp_path / name,
            "/etc/prometheus/alerts.yml": MONITORING / "alerts.yml",
            **dict.fromkeys(("/etc/prometheus/token", "/token"), tmp_path / "token"),
            **{str(port): local for port, local in ports.items()},
        }
        return re.sub("|".join(map(re.escape, words)), lambda found: str(words[found[0]]), str(text))

    def process(name, command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, **services[name]["environment"], "PATH": path}
        return {"args": [native(word, name) for word in command], "env": env}

    def query(expression):
        url = f"http://127.0.0.1:{ports[9090]}/api/v1/query?{urlencode({'query': expression})}"
        return [float(series["value"][1]) for series in json.load(urlopen(url))["data"]["result"]]

    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): native(value)
        for name, value in services["kafka"]["environment"].items()
        if name != "KAFKA_LOG_DIRS"
    }
    (tmp_path / "prometheus.yml").write_text(native((MONITORING / "prometheus.yml").read_text()))
    prometheus = [
        program("prometheus"),
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/series",
        f"--web.listen-address=127.0.0.1:{ports[9090]}",
    ]
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path / "kafka", ports[9092], properties))
        stack.callback(end_process, subprocess.Popen(prometheus))
        checks = []
        for name in ("worker-1", "worker-2", "serve"):
            stack.callback(end_process, subprocess.Popen(**process(name, services[name]["command"])))
            checks.append(process(name, services[name]["healthcheck"]["test"][1:]))
        wait_for(lambda: not any(subprocess.run(**check, capture_output=True).returncode for check in checks))
        assert "In all," in subprocess.check_output(**process("feed", services["feed"]["command"]), text=True)
        estimate = json.loads(run("estimate", "--json", "--broker", broker.address, "--name", "demo").stdout)
        assert estimate["status"] == "ok"

        wait_for(lambda: query("kgacc_accuracy_low") == [estimate["low"]])
        wait_for(lambda: query("kgacc_worker_lag_messages") == [0] * 5)
        assert query("max_over_time(kgacc_triples[5m])")[0] > estimate["triples"] == query("kgacc_triples")[0]
        for panel in json.loads((MONITORING / "grafana-dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                assert query(target["expr"].replace("$graph", "demo")), target
        for name in re.findall(r"kgacc_\w+", (MONITORING / "alerts.yml").read_text()):
            # The demo has floors only on its strata, and tests/web holds the other.
            assert query(name.replace("kgacc_decision", "kgacc_stratum_decision")), name


def test_the_alerts_fire_when_they_should():
    subprocess.run([program("promtool"), "check", "rules", MONITORING / "alerts.yml"], check=True)
    subprocess.run([program("promtool"), "test", "rules", ROOT / "tests" / "alerts.yml"], check=True)
