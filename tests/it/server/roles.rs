//! Authorisation of every route, for each role and for unauthenticated callers.

use mockwright::server::{Role, Route, build_routes};
use reqwest::{Client, Method, RequestBuilder, StatusCode, redirect::Policy};

use super::{create_token, serve_with_flags};
use crate::support::project::{ServerProcess, TestProject};

const ROLES: [Role; 3] = [Role::Reviewer, Role::Contributor, Role::Owner];

fn build_client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap()
}

/// Builds one request per method of `route`, with path parameters that match no resource.
fn build_requests(client: &Client, server: &ServerProcess, route: &Route) -> Vec<RequestBuilder> {
    let list_all_methods =
        || vec![Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let segments =
        route.path.split('/').map(|segment| if segment.starts_with('{') { "1" } else { segment });
    let url = format!("{}{}", server.url, segments.collect::<Vec<_>>().join("/"));
    let methods = route.method.clone().map_or_else(list_all_methods, |method| vec![method]);
    methods.into_iter().map(|method| client.request(method, &url)).collect()
}

async fn is_refused(request: RequestBuilder) -> bool {
    let response = request.send().await.unwrap();
    let location = response.headers().get("location").and_then(|value| value.to_str().ok());
    [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&response.status())
        || location.is_some_and(|value| value.contains("sign"))
}

#[tokio::test]
async fn each_route_allows_only_its_required_role_or_higher() {
    let project = TestProject::shop();
    let mut callers = vec![(None, None), (None, Some("mw_made_up".to_owned()))];
    for role in ROLES {
        callers.push((Some(role), Some(create_token(&project, "Ada", &role.to_string()).await)));
    }
    let server = serve_with_flags(&project, &["--require-token", "--allow-live"]).await;
    let client = build_client();

    for route in build_routes().iter().filter(|route| route.role().is_some()) {
        for (role, token) in &callers {
            for request in build_requests(&client, &server, route) {
                let request = token.iter().fold(request, RequestBuilder::bearer_auth);
                let (method, path) = (&route.method, route.path);
                let refused = is_refused(request).await;
                assert_eq!(refused, *role < route.role(), "{method:?} {path} as {role:?}");
            }
        }
    }
}

#[tokio::test]
async fn each_route_refuses_a_foreign_host_or_origin() {
    let project = TestProject::shop();
    let (server, client) = (project.start_server().await, build_client());

    for route in build_routes() {
        for (name, value) in [("host", "other.test"), ("origin", "https://other.test")] {
            for request in build_requests(&client, &server, &route) {
                let status = request.header(name, value).send().await.unwrap().status();
                assert_eq!(status, 403, "{} with a foreign {name}", route.path);
            }
        }
    }
}

/// The authorisation test above relies on `route.role()`, so this asserts each minimum role.
#[test]
fn each_route_requires_at_least_the_minimum_role_for_its_path() {
    for route in build_routes() {
        let (path, is_read) = (route.path, route.method == Some(Method::GET));
        let is_public = ["/healthz", "/openapi.json"].contains(&path)
            || path.starts_with("/sign")
            || path.starts_with("/assets/");
        let minimum_role = match path {
            _ if is_public => None,
            _ if path.starts_with("/api/tokens") => Some(Role::Owner),
            _ if is_read || path.starts_with("/api/stops") => Some(Role::Reviewer),
            _ if path.starts_with("/api/policy") => Some(Role::Owner),
            _ => Some(Role::Contributor),
        };
        assert!(
            route.role() >= minimum_role,
            "{:?} {path} needs at least {minimum_role:?}",
            route.method
        );
    }
}
