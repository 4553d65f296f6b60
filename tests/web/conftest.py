import json
import os
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect, sync_playwright

from streams.broker import free_port

from ..helpers import KGACC, program

expect.set_options(timeout=30_000)


class Server:
    def __init__(self, flags, env):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self._command = [*KGACC, "serve", "--port", str(self.port), *map(str, flags)]
        self._env = {**os.environ, **env}

    def start(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(self._command, **pipes, text=True, env=self._env)
        assert self.url in self.process.stdout.readline(), self.process.stderr.read()
        return self

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -9

    def stop(self):
        self.process.terminate()
        assert (self.process.communicate(timeout=60)[1], self.process.returncode) == ("", 0)

    def call(self, path, body=None, status=200, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=90)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, data, headers)
        response = connection.getresponse()
        text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text


@pytest.fixture
def serve():
    def start(*flags, **env):
        server = Server(flags, env).start()
        stack.callback(server.stop)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def embedded(tmp_path):
    return ["--state", tmp_path / "state"]


@pytest.fixture
def browser():
    """Ask for it after `target`: a broker cannot start beside the event loop that Playwright keeps."""
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a page in a browser of its own. Script errors and requests to other sites fail the test."""
    faults = []

    def open_page(url, **options):
        context = browser.new_context(**options)
        stack.callback(context.close)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
