"""Fixtures for the client tests: a temporary project and a stub model server on loopback."""

import json
import os
import shutil
import subprocess
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from model import StubModelHandler

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples/clients"
NO_TELEMETRY_ENV = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "DO_NOT_TRACK": "1",
}


def find_public_data(path):
    data_path = ROOT.parent / "shared/data" / path
    if not data_path.exists():
        pytest.skip(f"{data_path} is missing")
    return data_path


def fetch_json(url, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, headers or {}), timeout=60) as response:
        return json.load(response)


class Project:
    """Runs commands in a clean environment, so they inherit no API key or OTLP endpoint."""

    def __init__(self, root):
        self.root = root
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root), **NO_TELEMETRY_ENV}
        self.processes = []

    def start_process(self, *command, **pipes):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **pipes}
        process = subprocess.Popen(command, cwd=self.root, env=self.env, text=True, **pipes)
        self.processes.append(process)
        return process

    def run_command(self, *command, stdin="", expected_code=0):
        process = self.start_process(*command, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin, timeout=180)
        assert process.returncode == expected_code, stdout + stderr
        return stdout, stderr

    def start_server(self, *flags):
        server = self.start_process("mockwright", "serve", "--port", "0", "--model", "none", *flags)
        return next(line.split()[-1] for line in server.stderr if line.startswith("Listening on"))

    def start_run(self, *flags, scenario=None):
        """Starts a server and a run of `scenario`, and returns the run's base URL."""
        origin = self.start_server(*flags)
        return f"{origin}/runs/{fetch_json(f'{origin}/api/runs', scenario or {})['id']}"

    def export_trace(self):
        return json.loads(self.run_command("mockwright", "export")[0])


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    for process in project.processes:
        process.kill()
        process.wait()


@pytest.fixture
def model():
    server = ThreadingHTTPServer(("127.0.0.1", 0), StubModelHandler)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


@pytest.fixture
def examples(project, model):
    """A copy of the examples' project, with `OPENAI_BASE_URL` set to the stub model."""
    shutil.copytree(ROOT / "examples/shop/tools", project.root / "shop/tools")
    project.root /= "clients"
    shutil.copytree(EXAMPLES / "scenarios", project.root / "scenarios")
    shutil.copy(EXAMPLES / "mockwright.yaml", project.root)
    project.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{model.server_port}/v1"
    project.env["OPENAI_API_KEY"] = "the-users-real-key"
    return project
