"""deploy/kubernetes.yaml without a cluster: its command runs natively, and its probes are asked."""

import os
from urllib.request import urlopen

import yaml

from streams.broker import free_port

from .helpers import ROOT
from .kafka import Process


def test_the_workers_command_answers_its_probes_and_keeps_its_tables_on_the_volume(deployment, tmp_path):
    workers, _ = yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text())
    [container] = workers["spec"]["template"]["spec"]["containers"]
    [port], [mount], own_port = container["ports"], container["volumeMounts"], free_port()
    here = {
        str(port["containerPort"]): own_port,
        mount["mountPath"]: tmp_path / "volume",
        "0.0.0.0": "127.0.0.1",
    }
    values = {"KGACC_BROKER": deployment.address, "KGACC_NAME": deployment.name}
    env = os.environ | {variable["name"]: values[variable["name"]] for variable in container["env"]}
    worker = Process(None, [here.get(word, word) for word in container["command"][1:]], tmp_path / "pod", env)
    deployment.workers.append(worker)
    worker.wait_ready()
    for probe in (container[name]["httpGet"] for name in ("readinessProbe", "livenessProbe")):
        assert (probe["port"], urlopen(f"http://127.0.0.1:{own_port}{probe['path']}").status) == (
            port["name"],
            200,
        )
    assert list(tmp_path.glob("volume/*/graph-0.db"))
    worker.stop()
