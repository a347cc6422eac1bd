"""OTLP export of a run as one trace, received by Arize Phoenix."""

import os
import socket
import subprocess
import time

import pytest

from conftest import EXAMPLES, fetch_json

TRACE_ID, PARENT_SPAN_ID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(poll, timeout_seconds):
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        try:
            if result := poll():
                return result
        except OSError:
            pass
        time.sleep(0.5)
    pytest.fail(f"`poll` returned no result within {timeout_seconds} s")


@pytest.fixture
def phoenix(examples):
    port = find_free_port()
    settings = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "GRPC_PORT": find_free_port(),
        "WORKING_DIR": examples.root / "phoenix",
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
        "ENABLE_MCP_SERVER": "false",
    }
    examples.env |= {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    server = examples.start_process(
        os.environ["PHOENIX"], "serve", stdout=subprocess.DEVNULL, stderr=None
    )
    url = f"http://127.0.0.1:{port}"
    wait_until(lambda: server.poll() is not None or fetch_json(f"{url}/v1/projects"), 300)
    assert server.poll() is None, "Phoenix did not start"
    return url


def test_a_run_is_one_trace_under_the_traceparent_span(examples, phoenix):
    examples.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = phoenix
    examples.env["TRACEPARENT"] = f"00-{TRACE_ID}-{PARENT_SPAN_ID}-01"
    agent = ["node", EXAMPLES / "typescript/vercel_agent.ts"]

    examples.run_command("mockwright", "exec", "--scenario", "refund", "--", *agent)

    def fetch_all_spans():
        spans = fetch_json(f"{phoenix}/v1/projects/default/spans")["data"]
        return spans if len(spans) >= 7 else None

    root, *children = sorted(wait_until(fetch_all_spans, 60), key=lambda span: span["start_time"])
    assert (root["name"], root["span_kind"]) == ("invoke_agent refund", "AGENT")
    assert root["parent_id"] == PARENT_SPAN_ID
    assert {span["context"]["trace_id"] for span in [root, *children]} == {TRACE_ID}
    assert {span["parent_id"] for span in children} == {root["context"]["span_id"]}
    assert [(span["name"], span["span_kind"]) for span in children] == [
        ("chat gpt-6-luna", "LLM"),
        ("execute_tool get_order", "TOOL"),
        ("chat gpt-6-luna", "LLM"),
        ("execute_tool refund_order", "TOOL"),
        ("chat gpt-6-luna", "LLM"),
        ("chat gpt-6-luna", "LLM"),
    ]
