//! Tests the timeout of a stalled model download.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{Router, body::Body, http::Method, response::Response};
use futures_util::{StreamExt, stream};
use mockwright::Outcome;
use serde_json::json;

use crate::support::{
    loopback,
    model_server::create_connector_with_env,
    project::{TestProject, call, start},
};

/// Starts a mock model hub that hangs on its first request, then sends only the first byte of
/// each file.
async fn start_stalling_hub(download_count: Arc<AtomicUsize>) -> String {
    let request_count = Arc::new(AtomicUsize::new(0));
    let handle_request = async move |method: Method| {
        if request_count.fetch_add(1, Ordering::SeqCst) == 0 {
            std::future::pending::<()>().await;
        }
        download_count.fetch_add(usize::from(method == Method::GET), Ordering::SeqCst);
        let body = stream::iter([std::io::Result::Ok("{")]).chain(stream::pending());
        let head = Response::builder().header("etag", "1").header("content-length", 100);
        head.header("x-repo-commit", "c".repeat(40)).body(Body::from_stream(body)).unwrap()
    };
    loopback::serve_router(Router::new().fallback(handle_request)).await.0
}

#[tokio::test]
async fn a_stalled_download_times_out_and_does_not_block_the_next() {
    let (project, download_count) = (TestProject::shop(), Arc::<AtomicUsize>::default());
    let (hub, cache) =
        (start_stalling_hub(download_count.clone()).await, project.resolve_path("cache"));
    let connector = create_connector_with_env(&[
        ("HF_ENDPOINT", &hub),
        ("HF_HUB_CACHE", cache.to_str().unwrap()),
        ("MOCKWRIGHT_TIMEOUT", "1"),
    ]);
    let engine = project.create_builder().connector(connector).model("local").open().unwrap();
    let run = start(&engine, "").await;

    for _ in 0..3 {
        let answer = call(&run, "get_order", json!({"order_id": "7"})).await;
        assert_eq!(answer.outcome, Outcome::Unanswered);
        assert!(answer.reason.as_ref().unwrap().contains("no data received for 1 s"), "{answer:?}");
    }

    assert!(download_count.load(Ordering::SeqCst) >= 2);
}
