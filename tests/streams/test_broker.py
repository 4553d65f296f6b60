import subprocess
from contextlib import contextmanager
from ipaddress import ip_address

import psutil
import pytest

from ..helpers import KGACC, run
from ..kafka import Deployment


@contextmanager
def broker_command(directory):
    with subprocess.Popen(
        [*KGACC, "broker", "--port", "0", "--dir", directory], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().split()[4].rstrip(".")
            [java] = psutil.Process(process.pid).children()
            yield address, java
        finally:
            process.terminate()
    assert (process.returncode, java.is_running()) == (0, False)


@pytest.mark.kafka
def test_the_command_serves_loopback_and_keeps_its_topics(tmp_path):
    directory = tmp_path / "a brokér 😀"
    with broker_command(directory) as (address, java):
        hosts = [ip_address(s.laddr.ip) for s in java.net_connections() if s.status == "LISTEN"]
        assert len(hosts) == 2
        assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
        run("load", "--broker", address, "-", input="s,p,o\na,b,c\n")
        taken = run("broker", "--port", address.split(":")[1], "--dir", tmp_path / "b", status=1)
        assert "choose another --port" in taken.stderr
    with broker_command(directory) as (address, _):
        reader = Deployment(address, tmp_path)
        reader.name = "kgacc"
        assert reader.records("deltas") == [[{"s": "a", "p": "b", "o": "c"}]]
        reader.close()
