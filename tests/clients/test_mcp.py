"""The official MCP clients, on the legacy and 2026-07-28 protocols, over stdio and HTTP."""

import asyncio
import json
import shutil

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters

from conftest import EXAMPLES, ROOT, find_public_data
from values import generate_value

CLIENTS = ["python legacy", "python 2026-07-28", "node sdk", "node legacy", "node 2026-07-28"]
every_client = pytest.mark.parametrize("client", CLIENTS)
both_transports = pytest.mark.parametrize("transport", ["stdio", "http"])


async def run_python_client(mode, server, calls):
    async def ignore_progress(*_):
        pass

    async def call_tool(client, name, arguments, timeout=None, progress=False):
        # This client cannot reset its timeout on progress, so `progress` disables the timeout.
        seconds = timeout / 1000 if timeout and not progress else None
        try:
            result = await client.call_tool(
                name, arguments, seconds, ignore_progress if progress else None
            )
        except MCPError as error:
            return {"thrown": str(error)}
        return result.model_dump(by_alias=True, exclude_unset=True)

    server = server if isinstance(server, str) else StdioServerParameters(**server)
    async with Client(server, mode=mode) as client:
        tools = [tool.model_dump(by_alias=True) for tool in (await client.list_tools()).tools]
        return {"tools": tools, "results": [await call_tool(client, **call) for call in calls]}


def run_client(project, client, transport, calls, scenario=None):
    if transport == "http":
        server = project.start_run(scenario=scenario) + "/mcp"
    else:
        (project.root / "scenario.json").write_text(json.dumps(scenario or {}))
        flags = ["-C", project.root, "--scenario", project.root / "scenario.json"]
        server = {"command": "mockwright", "args": ["mcp", "--model", "none", *map(str, flags)]}
    language, kind = client.split()
    if language == "python":
        return asyncio.run(run_python_client(kind, server, calls))
    job = json.dumps({"client": kind, "server": server, "calls": calls})
    return json.loads(
        project.run_command("node", EXAMPLES / "typescript/checks/drive.ts", stdin=job)[0]
    )


@every_client
@both_transports
def test_every_tool_of_gitlab_and_github_is_listed_and_answers(project, client, transport):
    (project.root / "tools").mkdir()
    tools = []
    for name in ["mcp-gitlab.json", "mcp-github.json"]:
        path = shutil.copy(find_public_data(f"tools/{name}"), project.root / "tools")
        tools += json.loads((project.root / path).read_text())["tools"]
    calls = [{"name": t["name"], "arguments": generate_value(t["inputSchema"])} for t in tools]

    output = run_client(project, client, transport, calls)

    listed = {tool["name"]: tool for tool in output["tools"]}
    assert len(listed) == len(tools)
    for tool, result in zip(tools, output["results"], strict=True):
        assert listed[tool["name"]]["inputSchema"] == tool["inputSchema"]
        assert listed[tool["name"]].get("outputSchema") == tool.get("outputSchema")
        assert result.get("isError") is False, (tool["name"], result)
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        Draft202012Validator(tool.get("outputSchema", {})).validate(result["structuredContent"])


@every_client
@both_transports
def test_errors_hidden_outputs_progress_and_retries(project, client, transport):
    fields = {"user": {"type": "string"}, "token": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    slow = {"json": {"paid": True}, "delay": "2500ms"}
    stop = {"tool": "refund", "deadline": "2s", "on_deadline": {"json": {"refunded": True}}}
    scenario = {
        "tools": [
            {"name": "log_in", "response_schema": schema, "hidden_outputs": ["token"]},
            {"name": "fail", "response_schema": schema},
            {"name": "pay"},
            {"name": "refund"},
        ],
        "mocks": [{"tools": {"fail": {"otherwise": {"error": "no"}}, "pay": {"otherwise": slow}}}],
        "stop_on": [stop],
    }
    calls = [
        {"name": "log_in"},
        {"name": "fail"},
        {"name": "missing"},
        {"name": "pay", "timeout": 2000, "progress": True},
        {"name": "refund", "timeout": 700},
        {"name": "refund"},
    ]

    output = run_client(
        project, client, transport, [{"arguments": {}, **c} for c in calls], scenario
    )

    logged_in, failed, missing, paid, timed_out, retried = output["results"]
    assert list(logged_in["structuredContent"]) == ["user"]
    assert failed["isError"] and "structuredContent" not in failed
    assert "missing" in missing["thrown"]
    assert paid["structuredContent"] == {"paid": True}
    assert "thrown" in timed_out
    assert retried["structuredContent"] == {"refunded": True}
    assert [call["tool"] for call in project.export_trace()["calls"]].count("refund") == 1


@pytest.mark.parametrize(
    "command", [["python", "python/mcp_client.py"], ["node", "typescript/mcp_client.ts"]]
)
@pytest.mark.parametrize("prefix", [[], ["mockwright", "exec", "--scenario", "refund", "--"]])
def test_the_examples_run(examples, command, prefix):
    stdout, _ = examples.run_command(*prefix, command[0], EXAMPLES / command[1])
    assert "refund_order" in stdout and "Ada Lovelace" in stdout


SCENARIOS_BY_VERSION = {
    "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping"],
    "2026-07-28": ["server-stateless", "caching", "http-header-validation"],
}
COMMON_SCENARIOS = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@pytest.mark.parametrize(
    ("version", "name"),
    [(v, name) for v, names in SCENARIOS_BY_VERSION.items() for name in names + COMMON_SCENARIOS],
)
def test_conformance(project, version, name):
    shutil.copytree(ROOT / "tests/clients/conformance", project.root, dirs_exist_ok=True)
    url = project.start_run(scenario={"mocks": ["conformance"]}) + "/mcp"
    suite = EXAMPLES / "typescript/node_modules/.bin/conformance"
    flags = ["--url", url, "--scenario", name, "--spec-version", version]
    stdout, _ = project.run_command(
        suite, "server", *flags, "--expected-failures", "not-for-tools.yaml"
    )
    assert "SUCCESS" in stdout, stdout
