//! Retries, timeouts and rate limits of model requests.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mockwright::model::ModelError;
use serde_json::json;

use super::{build_order_schema, build_request};
use crate::support::model_server::{ModelServer, Reply, create_connector_with_env};

const RETRY_IMMEDIATELY: &[(&str, &str)] = &[("retry-after", "0")];

#[tokio::test]
async fn a_transient_failure_is_retried() {
    let failures = [
        Reply::error(429, "slow down"),
        Reply::error(503, "loading"),
        Reply::raw(
            429,
            RETRY_IMMEDIATELY,
            json!([{"error": {"code": 429, "message": "in an array"}}]),
        ),
        Reply::raw(502, RETRY_IMMEDIATELY, "<html>Bad gateway</html>"),
        Reply::raw(200, RETRY_IMMEDIATELY, json!({"error": {"code": 502, "message": "upstream"}})),
        Reply::raw(200, RETRY_IMMEDIATELY, json!({"choices": [{"error": {"message": "lost"}}]})),
        Reply::raw(200, &[], r#"{"choices": [{"mess"#),
    ];
    join_all(failures.map(|failure| async {
        let server = ModelServer::with_replies([failure, Reply::json(json!({"id": 7}))]).await;
        let completion =
            server.connect_model().complete(&build_request(build_order_schema())).await.unwrap();
        assert_eq!(
            (completion.value, server.list_request_bodies().len()),
            (Ok(json!({"id": 7})), 2)
        );
    }))
    .await;
}

#[tokio::test]
async fn a_permanent_failure_keeps_its_status_and_reason() {
    let error = json!({"error": {"message": "why"}});
    let quota_error = json!({"error": {"type": "insufficient_quota", "message": "why"}});
    for (reply, status, expected_attempts) in [
        (Reply::error(403, "why"), 403, 1),
        (Reply::raw(200, &[], json!({"error": {"code": 402, "message": "why"}})), 402, 1),
        (Reply::raw(429, &[], quota_error), 429, 1),
        (Reply::raw(502, &[("x-should-retry", "false")], &error), 502, 1),
        (Reply::raw(500, RETRY_IMMEDIATELY, &error), 500, 4),
        (Reply::raw(429, RETRY_IMMEDIATELY, &error), 429, 9),
    ] {
        let server = ModelServer::with_replies([reply]).await;
        let error = server
            .connect_model()
            .complete(&build_request(build_order_schema()))
            .await
            .unwrap_err();
        assert_eq!(error.to_string(), format!("openai/test returned HTTP {status}: why"));
        assert_eq!(server.list_request_bodies().len(), expected_attempts, "{error}");
    }
}

#[tokio::test]
async fn a_hanging_request_times_out() {
    let server = ModelServer::with_replies([Reply::hang()]).await;
    let base_url = server.format_base_url();
    let variables = [("MOCKWRIGHT_BASE_URL", base_url.as_str()), ("MOCKWRIGHT_TIMEOUT", "0.2")];
    let model = create_connector_with_env(&variables).connect("openai/a").unwrap();
    let error = model.complete(&build_request(build_order_schema())).await.unwrap_err();
    assert!(error.to_string().contains("timed out after 0.2 s"), "{error}");
}

#[tokio::test]
async fn a_retry_after_longer_than_the_timeout_fails_immediately() {
    let server =
        ModelServer::with_replies([Reply::raw(429, &[("retry-after", "86400")], "")]).await;
    let mut connector = server.create_connector();
    connector.settings.timeout_seconds = Some(30);
    let error =
        connector.connect("openai/a").unwrap().complete(&build_request(build_order_schema())).await;
    assert!(matches!(error, Err(ModelError::Refused { status: 429, .. })));
}

#[tokio::test]
async fn retry_after_also_delays_other_requests() {
    let rate_limited = Reply::raw(429, &[("retry-after-ms", "1500")], "");
    let server = ModelServer::with_replies([rate_limited, Reply::text("{}")]).await;
    let (model, request, start) =
        (server.connect_model(), build_request(build_order_schema()), Instant::now());
    let second = async {
        while server.list_request_bodies().is_empty() {
            tokio::task::yield_now().await;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        model.complete(&request).await.unwrap();
        start.elapsed()
    };
    let (first, second) = tokio::join!(model.complete(&request), second);
    assert!(first.is_ok() && start.elapsed() >= Duration::from_millis(1500));
    assert!(second >= Duration::from_millis(500));
}

#[tokio::test]
async fn requests_over_the_concurrency_limit_are_queued() {
    let server = ModelServer::with_replies([Reply::hang()]).await;
    let mut connector = server.create_connector();
    connector.settings.max_concurrent_requests = Some(2);
    let (model, request) =
        (connector.connect("openai/a").unwrap(), build_request(build_order_schema()));
    let limit_reached = async {
        while server.list_request_bodies().len() < 2 {
            tokio::task::yield_now().await;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    };
    tokio::select! {
        _ = join_all((0..5).map(|_| model.complete(&request))) => panic!("expected the requests to hang"),
        () = limit_reached => assert_eq!(server.list_request_bodies().len(), 2),
    }
}

#[tokio::test]
async fn a_grammar_error_falls_back_to_a_less_strict_response_format() {
    let server = ModelServer::start(|body| match body["response_format"]["type"].as_str() {
        Some("json_schema") => Reply::raw(500, RETRY_IMMEDIATELY, "failed to parse grammar"),
        _ => Reply::json(json!({"id": 7})),
    })
    .await;
    let completion =
        server.connect_model().complete(&build_request(build_order_schema())).await.unwrap();
    assert_eq!(completion.value, Ok(json!({"id": 7})));
}
