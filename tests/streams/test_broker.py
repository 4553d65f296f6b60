import subprocess
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import psutil
import pytest

from kgacc import StateError
from streams.broker.java import class_path

from ..helpers import answering, run, running
from ..kafka import Deployment


@contextmanager
def broker_command(directory):
    with running("broker", "--port", "0", "--dir", directory, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().split()[4].rstrip(".")
        [java] = psutil.Process(process.pid).children()
        yield address, java
    assert (process.returncode, java.is_running()) == (0, False)


@pytest.mark.kafka
@pytest.mark.long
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


def test_a_download_that_is_cut_short_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    asked = []

    class CutShort(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", "100000")
            self.end_headers()
            self.wfile.write(b" " * 50_000)

    with HTTPServer(("127.0.0.1", 0), CutShort) as mirror:
        Thread(target=mirror.serve_forever, daemon=True).start()
        monkeypatch.setenv("KGACC_MAVEN_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setattr("streams.broker.java.user_cache_path", lambda name: tmp_path / name)
        with pytest.raises(StateError, match=r"cannot fetch org\.example:thing"):
            class_path(["org.example:thing:1.0"])
        mirror.shutdown()
    assert asked
    assert list((tmp_path / "kgacc").iterdir()) == []


def test_a_damaged_jar_in_the_cache_is_fetched_again(tmp_path, monkeypatch):
    with zipfile.ZipFile(jar := BytesIO(), "w") as archive:
        archive.writestr("Thing.class", "code")
    pom = b"<project><groupId>org.example</groupId><artifactId>thing</artifactId>"
    pom += b"<version>1.0</version></project>"
    files = {"pom": pom, "jar": jar.getvalue()}

    def respond(request):
        content = files.get(request.path.rpartition(".")[2])
        return (200, content) if content else (404, b"")

    monkeypatch.setattr("streams.broker.java.user_cache_path", lambda name: tmp_path / name)
    with answering(respond) as url:
        monkeypatch.setenv("KGACC_MAVEN_MIRROR", url)
        cached = Path(class_path(["org.example:thing:1.0"]))
        cached.write_bytes(files["jar"].replace(b"code", b"coda"))
        assert Path(class_path(["org.example:thing:1.0"])).read_bytes() == files["jar"]
        cached.unlink()
        files["jar"] = files["jar"][:-30]
        with pytest.raises(StateError, match="cannot fetch"):
            class_path(["org.example:thing:1.0"])
