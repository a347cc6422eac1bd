//! Tests of `mockwright exec`. The child shell blocks while the test sends the agent's requests.
#![cfg(unix)]

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{build_chat_request, build_user_message};
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{CommandOutput, TestProject},
};

/// Runs `exec` with `flags` and posts `request` to the child's `OPENAI_BASE_URL`.
async fn exec_with_request(project: &TestProject, flags: &[&str], request: Value) -> CommandOutput {
    let model = ModelServer::with_replies([Reply::text("Hello.")]).await;
    let command = ["--", "sh", "-c", "echo $OPENAI_BASE_URL; cat"];
    let mut exec = project.build_command_with_model(&model, &[&["exec"], flags, &command].concat());
    let mut child =
        exec.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut url = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).await.unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    client.post(format!("{}/chat/completions", url.trim())).json(&request).send().await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput {
        code: output.status.code().unwrap(),
        stdout: decode_utf8(output.stdout),
        stderr: decode_utf8(output.stderr),
    }
}

#[tokio::test]
async fn the_command_gets_placeholders_for_every_key_but_those_that_are_kept() {
    let project = TestProject::shop();
    let mut exec = project.build_command(&["exec", "--keep-env", "GROQ_API_KEY", "--", "env"]);
    let keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MOCKWRIGHT_API_KEY"];
    exec.envs(keys.map(|name| (name, "real-secret"))).env("GROQ_API_KEY", "kept");

    let CommandOutput { stdout, .. } = CommandOutput::from_command(exec).await;

    assert!(!stdout.contains("real-secret"), "{stdout}");
    for line in
        ["GROQ_API_KEY=kept", "GEMINI_API_KEY=mockwright-", "OPENAI_BASE_URL=http://127.0.0.1:"]
    {
        assert!(stdout.contains(line), "{stdout}");
    }
}

#[tokio::test]
async fn a_run_is_not_graded_unless_the_command_connects_and_succeeds() {
    let project = TestProject::shop().with("scenarios/talk.yaml", "steps: [{user: Hi}]");
    for (arguments, code, expected_message) in [
        (&["exec", "--", "true"][..], 1, "no request reached"),
        (&["exec", "--scenario", "talk", "--", "echo", "Hello"], 1, "no request reached"),
        (&["exec", "--", "sh", "-c", "exit 7"], 1, "exit status: 7"),
        (&["exec", "--", "no-such-program"], 2, "could not be started"),
    ] {
        let CommandOutput { code: actual_code, stdout, stderr } = project.run_cli(arguments).await;
        assert!(
            actual_code == code && (stdout.clone() + &stderr).contains(expected_message),
            "{actual_code} {stdout} {stderr}"
        );
    }
    assert_eq!(exec_with_request(&project, &[], json!({"messages": "refused"})).await.code, 1);
    let served = exec_with_request(
        &project,
        &[],
        build_chat_request(json!([build_user_message("Hi")]), &[]),
    )
    .await;
    assert!(served.code == 0 && served.stdout.contains("passed"), "{served:?}");
}

#[tokio::test]
async fn save_tools_appends_new_tools_and_preserves_edited_ones() {
    let edited = json!([{"name": "track", "description": "Edited."}]);
    let project = TestProject::empty().with("seen.json", edited.to_string());
    let request = || build_chat_request(json!([build_user_message("Hi")]), &["track", "pay"]);

    exec_with_request(&project, &["--save-tools", "seen.json"], request()).await;
    exec_with_request(&project, &["--save-tools"], request()).await;

    let saved: Value = serde_json::from_str(&project.read("seen.json")).unwrap();
    assert_eq!((&saved[0], &saved[1]["name"], saved.get(2)), (&edited[0], &json!("pay"), None));
    assert_eq!(
        project.run_cli(&["tools", "--json"]).await.parse_json().as_array().unwrap().len(),
        2
    );
}

#[tokio::test]
async fn the_exit_code_reflects_the_scenario_verdict() {
    let project = TestProject::shop()
        .with("scenarios/greets.yaml", "steps: [{expect: [{reply_contains: hello}]}]")
        .with("scenarios/refunds.yaml", "expect: [{called: refund_order}]");
    let request = || build_chat_request(json!([build_user_message("Hi")]), &[]);

    let greets = exec_with_request(&project, &["--scenario", "greets"], request()).await;
    let refunds = exec_with_request(&project, &["--scenario", "refunds"], request()).await;

    assert_eq!((greets.code, refunds.code), (0, 100), "{greets:?} {refunds:?}");
}
