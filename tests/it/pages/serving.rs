//! HTTP serving of pages and assets: escaping, security headers, caching and 404 responses.

use reqwest::{Method, Response, header};

use crate::support::project::{ServerProcess, TestProject};

async fn get_with_header(
    server: &ServerProcess,
    path: &str,
    name: header::HeaderName,
    value: &str,
) -> Response {
    server.build_request(Method::GET, path).header(name, value).send().await.unwrap()
}

#[tokio::test]
async fn a_page_escapes_its_callers_name_and_allows_only_its_own_scripts() {
    let project = TestProject::shop();
    let invitation = project.run_cli(&["invite", "<b>\"Ada\"</b>", "--json"]).await.parse_json();
    let bearer = format!("Bearer {}", invitation["token"].as_str().unwrap());

    let page =
        get_with_header(&project.start_server().await, "/inbox", header::AUTHORIZATION, &bearer)
            .await;

    let policy = page.headers()[header::CONTENT_SECURITY_POLICY].to_str().unwrap();
    assert!(policy.starts_with("default-src 'self';") && !policy.contains("unsafe"), "{policy}");
    let html = page.text().await.unwrap();
    assert!(html.contains("&lt;b&gt;&quot;Ada") && !html.contains("<b>"), "{html}");
}

#[tokio::test]
async fn an_asset_with_a_matching_etag_returns_304() {
    let project = TestProject::empty();
    let server = project.start_server().await;
    let fetch_stylesheet = async |etag| {
        get_with_header(&server, "/assets/style.css", header::IF_NONE_MATCH, etag).await
    };

    let first = fetch_stylesheet("\"older\"").await;

    assert_eq!(first.headers()[header::CONTENT_TYPE], "text/css");
    assert_eq!(
        fetch_stylesheet(first.headers()[header::ETAG].to_str().unwrap()).await.status(),
        304
    );
    assert_eq!(server.get("/assets/..%2Ftemplates%2Fpage.html").await.0, 404);
}

#[tokio::test]
async fn an_unknown_path_returns_html_or_problem_json_by_accept_header() {
    let project = TestProject::empty();
    let server = project.start_server().await;

    for (accept_header, expected_type) in
        [("text/html,*/*", "text/html"), ("*/*", "application/problem")]
    {
        let response = get_with_header(&server, "/nowhere", header::ACCEPT, accept_header).await;
        assert_eq!(response.status(), 404);
        assert!(
            response.headers()[header::CONTENT_TYPE].to_str().unwrap().starts_with(expected_type)
        );
    }
}
