//! The OpenAPI document served at `/openapi.json`.

use std::collections::HashSet;

use mockwright::{json, server::build_routes};

use crate::support::project::TestProject;

#[tokio::test]
async fn the_document_describes_every_route_of_the_api() {
    let project = TestProject::empty();
    let (_, document) = project.start_server().await.get("/openapi.json").await;
    let mut ids = HashSet::new();

    for route in build_routes().iter().filter(|route| route.path.starts_with("/api/")) {
        let method = route.method.as_ref().unwrap().as_str().to_lowercase();
        let id = document["paths"][route.path][&method]["operationId"].as_str();
        let id = id.unwrap_or_else(|| {
            panic!("{method} {} has no `operationId`; declare the route's reply", route.path)
        });
        assert!(ids.insert(id), "two routes have the summary {:?}", route.summary);
    }
    for (pointer, target) in json::collect_leaves(&document) {
        let target = target.as_str().filter(|_| pointer.ends_with("/$ref"));
        assert!(target.is_none_or(|target| document.pointer(&target[1..]).is_some()), "{pointer}");
    }
}
