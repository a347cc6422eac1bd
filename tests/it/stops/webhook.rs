//! Webhook notifications for stops. A `ModelServer` acts as the receiver.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::process::Command;

use crate::support::{
    model_server::{ModelServer, Reply},
    poll_until_some,
    project::{CommandOutput, ServerProcess, TestProject},
};

const SIGNING_KEY: &[u8] = b"a key for the tests";
const CALL_ARGUMENTS: [&str; 5] =
    ["call", "refund_order", r#"{"order_id": "PRIVATE"}"#, "--stop-on", "refund_order"];

fn create_project(receiver: &ModelServer) -> TestProject {
    TestProject::shop().with("mockwright.yaml", format!("webhook: {}/hook", receiver.origin()))
}

fn with_secret(mut command: Command) -> Command {
    command
        .env("MOCKWRIGHT_WEBHOOK_SECRET", format!("whsec_{}", BASE64_STANDARD.encode(SIGNING_KEY)));
    command
}

#[tokio::test]
async fn a_webhook_is_signed_and_retried_before_the_command_exits() {
    let receiver =
        ModelServer::with_replies([Reply::error(503, "busy"), Reply::raw(200, &[], "")]).await;
    let project = create_project(&receiver);

    assert_eq!(
        CommandOutput::from_command(with_secret(project.build_command(&CALL_ARGUMENTS))).await.code,
        3
    );

    let [_, second] = &receiver.received()[..] else { panic!("expected 2 webhook requests") };
    let get_header = |name| second.headers[name].to_str().unwrap();
    let signed_payload =
        format!("{}.{}.{}", get_header("webhook-id"), get_header("webhook-timestamp"), second.body);
    let signature =
        BASE64_STANDARD.decode(get_header("webhook-signature").strip_prefix("v1,").unwrap());
    let mac = Hmac::<Sha256>::new_from_slice(SIGNING_KEY).unwrap().chain_update(&signed_payload);
    mac.verify_slice(&signature.unwrap()).unwrap();
    assert_eq!(second.body["data"]["id"], project.open_engine().list_stops().unwrap()[0].id);
    assert!(!signed_payload.contains("PRIVATE"));
}

#[tokio::test]
async fn webhooks_require_a_secret_and_a_server_sends_only_undelivered_ones() {
    let receiver = ModelServer::with_replies([Reply::raw(200, &[], "")]).await;
    let project = create_project(&receiver);
    CommandOutput::from_command(with_secret(project.build_command(&CALL_ARGUMENTS))).await;

    let unsigned = project.run_cli(&CALL_ARGUMENTS).await;
    assert!(unsigned.stderr.contains("MOCKWRIGHT_WEBHOOK_SECRET"), "{unsigned:?}");
    assert_eq!(receiver.list_request_bodies().len(), 1);
    let _server =
        ServerProcess::start(with_secret(project.build_command(&["serve", "--port", "0"]))).await;

    let missed = poll_until_some(async || receiver.list_request_bodies().get(1).cloned()).await;
    assert_eq!(missed["data"]["id"], project.open_engine().list_stops().unwrap()[1].id);
}
