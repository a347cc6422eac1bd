//! The embedded (in-process) model: download, loading and constrained decoding.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{Router, body::Body, http::Method, response::Response};
use futures_util::StreamExt;
use mockwright::model::{
    DownloadProgress, Message, Model, ModelCapability, ModelConnector, ModelSettings, Request, Role,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{build_order_schema, build_request, tiny_llama};
use crate::support::{loopback, model_server::create_connector_with_env};

static DEFAULT_MODEL: LazyLock<Arc<dyn Model>> = LazyLock::new(connect_default_model);

fn connect_default_model() -> Arc<dyn Model> {
    ModelConnector::new(ModelSettings::default()).connect("local").unwrap()
}

fn connect_local_model(directory: &std::path::Path) -> Arc<dyn Model> {
    create_connector_with_env(&[]).connect(&format!("local/{}", directory.display())).unwrap()
}

fn build_chat_request(question: &str, schema: Value) -> Request {
    let messages = [(Role::System, "You are an API. Answer in JSON."), (Role::User, question)];
    let messages = messages.map(|(role, content)| Message { role, content: content.into() });
    Request { messages: messages.into(), ..build_request(schema) }
}

async fn get_valid_answer(model: &dyn Model, request: &Request) -> Value {
    let completion = model.complete(request).await.unwrap();
    let value = completion.value.unwrap_or_else(|reason| panic!("{reason}: {}", completion.text));
    assert_eq!(request.schema.find_violations(&value), [], "{value}");
    value
}

async fn get_completion_error(connector: &ModelConnector, name: &str) -> String {
    let model = connector.connect(name).unwrap();
    assert_eq!(model.ability(), ModelCapability::Invents);
    model.complete(&build_request(build_order_schema())).await.unwrap_err().to_string()
}

#[tokio::test]
async fn an_invalid_model_directory_reports_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let (connector, name) =
        (create_connector_with_env(&[]), format!("local/{}", directory.path().display()));
    assert!(
        get_completion_error(&connector, &format!("{name}/gone"))
            .await
            .contains("neither a directory nor")
    );
    assert!(get_completion_error(&connector, &name).await.contains("no config.json"));
    std::fs::write(directory.path().join("config.json"), r#"{"model_type": "gpt2"}"#).unwrap();
    assert!(get_completion_error(&connector, &name).await.contains("Llama architecture"));
}

/// Starts a mock model hub that serves JSON files intact and truncates the weights file.
/// Appends the file name of each GET request to `requested_files`.
async fn start_flaky_hub(requested_files: Arc<Mutex<Vec<String>>>) -> String {
    let handle_request = async move |method: Method, uri: axum::http::Uri| {
        let name = uri.path().rsplit('/').next().unwrap().to_owned();
        let content = tiny_llama::build_json_file(&name).to_string();
        let length = content.len() + usize::from(name == "model.safetensors");
        let response = Response::builder().header("etag", &name).header("content-length", length);
        requested_files.lock().extend((method == Method::GET).then_some(name));
        // The delay lets the first chunk arrive before the connection closes.
        let chunks = futures_util::stream::iter([content, String::new()]);
        let body = chunks.then(async |chunk| {
            tokio::time::sleep(Duration::from_millis(5)).await;
            std::io::Result::Ok(chunk)
        });
        response.header("x-repo-commit", "c".repeat(40)).body(Body::from_stream(body)).unwrap()
    };
    loopback::serve_router(Router::new().fallback(handle_request)).await.0
}

#[tokio::test]
async fn a_truncated_download_is_retried_and_complete_files_are_cached() {
    let (requested_files, progress) = (Arc::default(), Arc::new(Mutex::new(Vec::new())));
    let (hub, cache) =
        (start_flaky_hub(Arc::clone(&requested_files)).await, tempfile::tempdir().unwrap());
    let cache = cache.path().to_str().unwrap();
    let mut connector =
        create_connector_with_env(&[("HF_ENDPOINT", &hub), ("HF_HUB_CACHE", cache)]);
    let log = progress.clone();
    connector.on_progress = Some(Arc::new(move |event| log.lock().push(event)));
    for _ in 0..2 {
        requested_files.lock().clear();
        let error = get_completion_error(&connector, "local").await;
        assert!(error.contains("could not download model.safetensors"), "{error}");
    }
    assert!(
        !requested_files.lock().is_empty()
            && requested_files.lock().iter().all(|name| name == "model.safetensors")
    );
    assert!(matches!(
        progress.lock()[..],
        [DownloadProgress::Downloading { .. }, .., DownloadProgress::Finished]
    ));
}

#[tokio::test]
#[ignore = "loads the real model"]
async fn facts_are_copied_from_the_prompt_and_constants_from_the_schema() {
    let schema = json!({"properties": {
        "order_id": {"type": "string"}, "customer": {"type": "string"},
        "total": {"type": "number"}, "shop": {"const": "Kiosk"},
    }});
    let question = "Order W-8790 of the customer Ada Okafor has a total of 61.45. Get the order.";
    assert_eq!(
        get_valid_answer(&**DEFAULT_MODEL, &build_chat_request(question, schema)).await,
        json!({"order_id": "W-8790", "customer": "Ada Okafor", "total": 61.45, "shop": "Kiosk"})
    );
}

#[tokio::test]
#[ignore = "loads the real model"]
async fn the_real_model_terminates_for_every_schema_type() {
    assert_generation_terminates(&**DEFAULT_MODEL).await;
}

#[tokio::test]
async fn a_model_with_random_weights_terminates_for_every_schema_type() {
    let directory = tiny_llama::create_model_directory();
    assert_generation_terminates(&*connect_local_model(directory.path())).await;
}

async fn assert_generation_terminates(model: &dyn Model) {
    let tree =
        json!({"properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#"}}}});
    let formats = ["date-time", "email", "uri", "uuid", "ipv4"];
    let formats = formats.map(|format| (format, json!({"type": "string", "format": format})));
    for schema in [
        json!(true),
        json!({"type": "object"}),
        json!({"type": "string"}),
        json!({"type": "number"}),
        json!({"type": "boolean"}),
        json!({"type": "array"}),
        json!({"type": "string", "pattern": "^[a-z ]+[0-9]{2}!$"}),
        json!({"items": {"enum": ["a", "b"]}, "uniqueItems": true}),
        json!({"prefixItems": [{"type": "integer"}, {"type": "null"}], "items": false}),
        json!({"patternProperties": {"^[0-9]+$": {"type": "integer"}}, "additionalProperties": false}),
        json!({"properties": Value::from_iter(formats)}),
        tree,
    ] {
        let request = build_chat_request("Write a long story, then all the digits of pi.", schema);
        let value = get_valid_answer(model, &request).await;
        assert!(value != json!({}) && value != json!([]), "{:?}", request.schema);
    }
}

#[tokio::test]
#[ignore = "loads the real model"]
async fn a_seeded_reply_is_independent_of_earlier_requests() {
    let schema = json!({"properties": {"title": {"type": "string"}, "plot": {"type": "string"}}});
    let request = build_chat_request("Invent a film about a lighthouse.", schema.clone());
    let first = get_valid_answer(&*connect_default_model(), &request).await;
    get_valid_answer(&**DEFAULT_MODEL, &build_chat_request("Invent a film about a goat.", schema))
        .await;
    for _ in 0..2 {
        assert_eq!(get_valid_answer(&**DEFAULT_MODEL, &request).await, first);
    }
}

#[tokio::test]
async fn a_prompt_over_the_context_length_is_rejected() {
    let (directory, request) = (
        tiny_llama::create_model_directory(),
        build_chat_request(&"1".repeat(9000), build_order_schema()),
    );
    let error = connect_local_model(directory.path()).complete(&request).await.unwrap_err();
    assert!(error.to_string().contains("exceeds the limit of 7936"), "{error}");
}

#[tokio::test]
async fn a_special_token_in_a_message_is_tokenised_as_plain_text() {
    let directory = tiny_llama::create_model_directory();
    let model = connect_local_model(directory.path());
    let count_tokens = async |text| {
        model
            .complete(&build_chat_request(text, json!({"const": 1})))
            .await
            .unwrap()
            .usage
            .input_tokens
    };
    assert!(count_tokens("<end>").await >= count_tokens("<and>").await);
}

#[tokio::test]
async fn truncated_weights_are_reported_and_reloaded_once_restored() {
    let directory = tiny_llama::create_model_directory();
    let (model, path) =
        (connect_local_model(directory.path()), directory.path().join("model.safetensors"));
    let weights = std::fs::read(&path).unwrap();
    std::fs::write(&path, &weights[..weights.len() / 2]).unwrap();
    let error = model.complete(&build_request(build_order_schema())).await.unwrap_err();
    assert!(error.to_string().contains("model.safetensors"), "{error}");
    std::fs::write(&path, weights).unwrap();
    get_valid_answer(&*model, &build_request(build_order_schema())).await;
}
