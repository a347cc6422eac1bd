//! Model names, connection settings, and which endpoints receive API keys.

use mockwright::model::{ModelCapability, ModelError, ModelSettings, suggest_hosted_model};
use serde_json::json;

use super::{build_order_schema, build_request};
use crate::support::model_server::{ModelServer, Reply, create_connector_with_env};

const KEY: &str = "sk-0123456789abcdefghij";

fn get_setup_error(name: &str, variables: &[(&str, &str)]) -> String {
    match create_connector_with_env(variables).connect(name).err() {
        Some(ModelError::Setup(message)) => message,
        other => panic!("expected a setup error for {name}, got {other:?}"),
    }
}

async fn request_completion(name: &str, variables: &[(&str, &str)]) -> Result<String, ModelError> {
    let model = create_connector_with_env(variables).connect(name)?;
    model.complete(&build_request(build_order_schema())).await.map(|completion| completion.text)
}

#[test]
fn every_provider_connects_with_its_own_key() {
    for (name, variable) in [
        ("openai/a", "OPENAI_API_KEY"),
        ("anthropic/a", "ANTHROPIC_API_KEY"),
        ("gemini/a", "GEMINI_API_KEY"),
        ("openrouter/maker/a", "OPENROUTER_API_KEY"),
        ("azure/a", "AZURE_OPENAI_API_KEY"),
    ] {
        let endpoint = ("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1");
        let model = create_connector_with_env(&[(variable, KEY), endpoint]).connect(name).unwrap();
        assert_eq!((model.name(), model.ability()), (name, ModelCapability::Interprets));
        assert!(get_setup_error(name, &[(variable, " "), endpoint]).contains(variable));
    }
}

#[test]
fn an_invalid_model_name_or_setting_reports_a_hint() {
    assert!(get_setup_error("antropic/a", &[]).contains("did you mean `anthropic`?"));
    assert!(get_setup_error("gpt-5-mini", &[]).contains("openai/NAME"));
    assert!(get_setup_error("ollama", &[]).contains("`ollama/NAME`"));
    assert!(
        get_setup_error("openai/a", &[("MOCKWRIGHT_BASE_URL", "localhost:1")]).contains("http://")
    );
    assert!(get_setup_error("ollama/a", &[("MOCKWRIGHT_TIMEOUT", "soon")]).contains("seconds"));
    assert!(get_setup_error("openai/a", &[("OPENAI_API_KEY", "a\nb")]).contains("line break"));
}

#[test]
fn init_suggests_a_model_only_when_its_key_is_set() {
    let suggest_model =
        |variables| suggest_hosted_model(&create_connector_with_env(variables).environment);
    assert!(suggest_model(&[("ANTHROPIC_API_KEY", KEY)]).unwrap().starts_with("anthropic/"));
    assert_eq!(suggest_model(&[("OPENAI_API_KEY", "")]), None);
}

#[tokio::test]
async fn a_provider_key_is_never_sent_to_a_custom_base_url() {
    let server = ModelServer::with_replies([Reply::text("{}")]).await;
    let base_url = server.format_base_url();
    let variables = [("MOCKWRIGHT_BASE_URL", base_url.as_str()), ("OPENAI_API_KEY", KEY)];
    request_completion("openai/a", &variables).await.unwrap();
    request_completion("openai/a", &[variables[0], variables[1], ("MOCKWRIGHT_API_KEY", "ours\n")])
        .await
        .unwrap();
    let received = server.received();
    assert!(!received[0].headers.contains_key("authorization"));
    assert_eq!(received[1].headers["authorization"], "Bearer ours");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let redirect_target = ModelServer::with_replies([Reply::text("{}")]).await;
    let redirect = Reply::raw(307, &[("location", &redirect_target.format_base_url())], "");
    let server = ModelServer::with_replies([redirect]).await;
    let error =
        server.connect_model().complete(&build_request(build_order_schema())).await.unwrap_err();
    assert!(error.to_string().contains("redirects are not followed"), "{error}");
    assert!(redirect_target.list_request_bodies().is_empty());
}

#[tokio::test]
async fn an_echoed_key_is_redacted_from_errors_and_replies() {
    let server =
        ModelServer::with_replies([Reply::error(401, &format!("bad {KEY}")), Reply::text(KEY)])
            .await;
    let base_url = server.format_base_url();
    let variables = [("MOCKWRIGHT_BASE_URL", base_url.as_str()), ("MOCKWRIGHT_API_KEY", KEY)];
    assert_eq!(
        request_completion("openai/a", &variables).await.unwrap_err().to_string(),
        "openai/a returned HTTP 401: bad [key] (check MOCKWRIGHT_API_KEY)"
    );
    assert_eq!(request_completion("openai/a", &variables).await.unwrap(), "[key]");
}

#[tokio::test]
async fn base_urls_are_normalised() {
    let server = ModelServer::with_replies([Reply::text("{}")]).await;
    let origin = server.origin();
    let (chat, azure) = ("/v1/chat/completions", "/openai/v1/chat/completions");
    for (name, variable, address, path) in [
        ("openai/a", "MOCKWRIGHT_BASE_URL", format!("{origin}/v1/"), chat),
        ("openai/a", "MOCKWRIGHT_BASE_URL", format!("{origin}{chat}"), chat),
        ("ollama/a", "OLLAMA_HOST", origin.replace("http://", ""), chat),
        ("azure/a", "AZURE_OPENAI_ENDPOINT", format!("{origin}/"), azure),
        ("azure/a", "AZURE_OPENAI_ENDPOINT", format!("{origin}/openai/v1/"), azure),
    ] {
        request_completion(name, &[(variable, &address), ("AZURE_OPENAI_API_KEY", KEY)])
            .await
            .unwrap();
        assert_eq!(server.received().last().unwrap().uri, path);
    }
}

#[tokio::test]
async fn environment_variables_override_settings() {
    let settings_server = ModelServer::with_replies([Reply::text("file")]).await;
    let environment_server = ModelServer::with_replies([Reply::text("environment")]).await;
    for (mut connector, expected) in [
        (create_connector_with_env(&[]), "file"),
        (environment_server.create_connector(), "environment"),
    ] {
        connector.settings.base_url = Some(settings_server.format_base_url());
        let model = connector.connect("openai/a").unwrap();
        assert_eq!(
            model.complete(&build_request(build_order_schema())).await.unwrap().text,
            expected
        );
    }
}

#[test]
fn settings_reject_an_api_key() {
    assert!(serde_json::from_value::<ModelSettings>(json!({"api_key": KEY})).is_err());
}

#[tokio::test]
async fn none_samples_the_schema_by_seed() {
    let (model, request) = (
        create_connector_with_env(&[]).connect("none").unwrap(),
        build_request(build_order_schema()),
    );
    let value = model.complete(&request).await.unwrap().value.unwrap();
    assert!(request.schema.accepts(&value));
    assert_eq!(model.complete(&request).await.unwrap().value.unwrap(), value);
}
