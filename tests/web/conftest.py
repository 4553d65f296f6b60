import json
import os
import re
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from streams.broker import free_port

from ..forked import Forked
from ..helpers import program, wait_for

expect.set_options(timeout=30_000)


class Server:
    def __init__(self, flags, env, folder, cwd):
        self._cwd, self.expected_errors = cwd, ""
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self._command = ["serve", "--port", self.port, *flags]
        self._env = {**os.environ, **env}
        self._streams = [Path(os.devnull), folder / f"{self.port}.out", folder / f"{self.port}.err"]

    def start(self):
        _, out, errors = self._streams
        out.write_text("")
        self.process = Forked(self._command, self._streams, env=self._env, cwd=self._cwd)
        wait_for(lambda: self.url in out.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, errors.read_text()
        return self

    def kill(self):
        self.process.kill()
        assert self.process.wait() == -9

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0
        assert re.fullmatch(self.expected_errors, self._streams[2].read_text())

    def call(self, path, body=None, status=200, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=90)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, data, headers)
        response = connection.getresponse()
        text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text


@pytest.fixture
def serve(tmp_path):
    def start(*flags, cwd=None, **env):
        server = Server(flags, env, tmp_path, cwd).start()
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
        page.on(
            "request",
            lambda r: r.url.startswith(("http://127.0.0.1:", "https://127.0.0.1:")) or faults.append(r.url),
        )
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
