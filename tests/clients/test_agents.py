"""Runs the example agents, unmodified, under `mockwright exec`."""

import json
import time

import pytest

from conftest import EXAMPLES, fetch_json

EXEC = ["mockwright", "exec", "--scenario", "refund"]
AGENTS_SDK = ["python", EXAMPLES / "python/agents_sdk.py"]
LANGGRAPH = ["python", EXAMPLES / "python/langgraph_agent.py"]
VERCEL = ["node", EXAMPLES / "typescript/vercel_agent.ts"]


def list_outcomes(project):
    return [(call["tool"], call["outcome"]) for call in project.export_trace()["calls"]]


def test_an_agents_sdk_agent_hands_off(examples, model):
    stdout, _ = examples.run_command(*EXEC, "--", *AGENTS_SDK)

    reply = stdout.splitlines()[0]
    assert reply.startswith("Refunds: ") and "R-1" in reply
    # The second agent's history includes the first's `get_order` call, hidden from the SDK.
    assert "Ada Lovelace" in reply
    assert list_outcomes(examples) == [
        ("get_order", "mocked"),
        ("transfer_to_refunds", "client"),
        ("refund_order", "mocked"),
    ]
    assert {request["key"] for request in model.requests} == {"Bearer the-users-real-key"}


def test_a_langgraph_agent_waits_for_a_reviewer(examples):
    agent = examples.start_process(*EXEC, "--stop-on", "refund_order", "--", *LANGGRAPH)
    assert any("Waiting for a reviewer" in line for line in agent.stderr)
    server = examples.start_server()

    while not (stops := fetch_json(f"{server}/api/stops")["stops"]):
        time.sleep(0.1)
    refund = {"refund_id": "BY-HAND", "order_id": "8790", "amount": 61.4}
    fetch_json(f"{server}/api/stops/{stops[0]['id']}/answer", {"json": refund})

    stdout, stderr = agent.communicate(timeout=60)

    assert agent.returncode == 0, stdout + stderr
    assert ["BY-HAND" in line for line in stdout.splitlines()[:2]] == [True, True]
    assert [call["source"] for call in examples.export_trace()["calls"]] == ["mock_set", "person"]


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_a_vercel_agent_streams_and_keeps_its_history(examples, api):
    stdout, _ = examples.run_command(*EXEC, "--", *VERCEL, api)

    assert ["R-1" in line for line in stdout.splitlines()[:2]] == [True, True]
    assert list_outcomes(examples) == [("get_order", "mocked"), ("refund_order", "mocked")]


@pytest.mark.parametrize("agent", [AGENTS_SDK, LANGGRAPH, VERCEL])
def test_running_a_real_tool_is_detected(examples, agent):
    (examples.root / "policy.yaml").write_text("tools: {get_order: client}")

    stdout, stderr = examples.run_command(
        "mockwright", "exec", "--json", "--", *agent, expected_code=1
    )

    assert "the real" in stderr and json.loads(stdout)["verdict"] == "not_graded"


def test_a_wrapper_sends_in_process_calls_under_pytest(examples):
    test = EXAMPLES / "python/test_in_process.py"
    stdout, _ = examples.run_command(*EXEC, "--", "pytest", "-p", "no:cacheprovider", test)

    assert "1 passed" in stdout
    assert list_outcomes(examples) == [("get_order", "mocked"), ("refund_order", "mocked")]
