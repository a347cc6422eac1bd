//! Tests of mirroring an upstream MCP server. The upstream is a second Mockwright process.

use mockwright::{file::Document, project::parse_client_servers};
use rmcp::{ServiceExt, model::CallToolRequestParams, transport::TokioChildProcess};
use serde_json::json;

use crate::support::project::TestProject;

const BINARY: &str = env!("CARGO_BIN_EXE_mockwright");

fn create_upstream_project() -> TestProject {
    let real_response = "{otherwise: {json: {real: true}}}";
    TestProject::empty()
        .with("tools/all.yaml", "[{name: search}, {name: send}, {name: erase}]")
        .with(
            "scenarios/real.yaml",
            format!("mocks: [{{tools: {{search: {real_response}, send: {real_response}}}}}]"),
        )
}

#[tokio::test]
async fn a_mirror_passes_mocks_or_blocks_each_call_by_policy() {
    let upstream = create_upstream_project();
    let project = TestProject::shop().with("policy.yaml", "tools: {search: live, erase: block}");
    let root = upstream.root().to_str().unwrap();
    let mirror = ["mcp", "--model", "none", "--", BINARY, "mcp", "-C", root, "--scenario", "real"];
    let client =
        ().serve(TokioChildProcess::new(project.build_command(&mirror)).unwrap()).await.unwrap();

    let mut actual = Vec::new();
    for tool in client.list_all_tools().await.unwrap() {
        let result = client.call_tool(CallToolRequestParams::new(tool.name.clone())).await.unwrap();
        let is_real = result.structured_content == Some(json!({"real": true}));
        actual.push(json!([tool.name, is_real, result.is_error]));
    }

    assert_eq!(
        json!(actual),
        json!([["search", true, false], ["send", false, false], ["erase", false, true]])
    );
    assert_eq!(
        upstream.run_cli(&["export"]).await.parse_json()["calls"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test]
async fn init_imports_a_clients_servers_without_enabling_live_calls() {
    let upstream = create_upstream_project();
    let server = upstream.start_server().await;
    let url = format!("{}/runs/{}/mcp", server.url, server.start_run(json!({})).await);
    let entry = json!({"url": url, "headers": {"X-Key": "hunter2"}});
    let servers = json!({"mail": entry, "chat": entry, "off": {"disabled": true}, "gone": {"command": "no-such-program"}});
    let config = format!("// Mine\n{}", json!({ "servers": servers }));
    let project = TestProject::empty().with("mcp.json", config);

    let init = project.run_cli(&["init", "--mcp", "mcp.json"]).await;

    assert!(init.code == 1 && init.stderr.contains("`gone` was not imported"), "{init:?}");
    let written = project.read("mockwright.yaml");
    assert!(written.contains("${MCP_MAIL_X_KEY}") && !written.contains("hunter2"), "{written}");
    assert!(written.contains("# The default `clock` for scenarios"));
    assert_eq!(
        project.run_cli(&["tools", "--json"]).await.parse_json().as_array().unwrap().len(),
        6
    );
    let call = ["call", "chat_search", "--model", "none", "--json"];
    assert_eq!(project.run_cli(&call).await.parse_json()["outcome"], "mocked");
    project.write("policy.yaml", "sources: {chat: live}");
    project.write(".env", format!("MCP_CHAT_X_KEY=hunter2\nMCP_CHAT_URL={url}"));
    assert_eq!(project.run_cli(&call).await.parse_json()["outcome"], "live");
    assert_eq!(upstream.run_cli(&["export"]).await.parse_json()["calls"][0]["tool"], "search");
}

#[test]
fn potential_secrets_in_a_client_config_become_variables() {
    let plain = [
        "-y",
        "@modelcontextprotocol/server-github",
        "pkg@1.2.3",
        "./data",
        r"C:\data",
        "https://mcp.example.com:8443/mcp",
        "--token",
    ];
    let secret = [
        "hunter2",
        "--key=hunter2",
        "postgres://ada:hunter2@db/shop",
        "https://a.example/mcp?k=hunter2",
        "Authorization: Bearer hunter2",
        "ghp_abcdefghijk1hunter2",
    ];
    let env = json!({"A": "hunter2", "B": "${env:MINE}", "C": "Bearer ${input:api-key}", "D": "${X:-hunter2}"});
    let args = [&plain[..], &secret].concat();
    let config = json!({"mcpServers": {"a b": {"command": "npx", "args": args, "env": env}}});

    let servers = parse_client_servers(&Document::new("mcp.json", config.to_string())).unwrap();

    let written = servers[0].target.as_spec();
    assert_eq!(written.mcp[1..=plain.len()], plain);
    assert_eq!(
        json!(written.env),
        json!({"A": "${MCP_A_B_A}", "B": "${MINE}", "C": "Bearer ${API_KEY}", "D": "${X}"})
    );
    assert!(!json!(written).to_string().contains("hunter2"), "{written:?}");
}
