//! The web pages and their routes.

use axum::response::Redirect;

use super::{
    assets,
    render::{WebPage, render_problem},
};
use crate::server::{Caller, NO_AUTH, Role, Route};

/// Each page's path, title, menu section and script.
const PAGES: &[WebPage] = &[
    WebPage::new("/playground", "Playground", "playground", "playground"),
    WebPage::new("/runs", "Runs", "runs", "runs"),
    WebPage::new("/runs/{id}", "Trace", "runs", "trace"),
    WebPage::new("/inbox", "Inbox", "inbox", "inbox"),
    WebPage::new("/tables", "Tables", "tables", "tables"),
    WebPage::new("/jobs/{id}", "Job", "tables", "job"),
    WebPage::new("/scenarios", "Scenarios", "scenarios", "scenarios"),
    WebPage::new("/scenarios/{name}", "Scenario", "scenarios", "scenario"),
    WebPage::new("/mock-sets", "Mock sets", "mock-sets", "mock-sets"),
    WebPage::new("/mock-sets/{name}", "Mock set", "mock-sets", "mock-set"),
    WebPage::new("/tools", "Tools and policy", "tools", "tools"),
    WebPage::new("/tools/{name}", "Tool", "tools", "tool"),
];

pub fn build_routes() -> Vec<Route> {
    let route = |page: &'static WebPage| {
        let show = move |caller: Caller| async move { page.render_page(&caller) };
        Route::get(page.path, Role::Reviewer, page.title, show)
            .with_rejection_renderer(render_problem)
    };
    let others = [
        Route::get("/", Role::Reviewer, "Go to the first page", redirect_to_start_page)
            .with_rejection_renderer(render_problem),
        Route::get("/assets/{*path}", NO_AUTH, "Send a script, style or icon", assets::serve_asset),
    ];
    PAGES.iter().map(route).chain(others).collect()
}

async fn redirect_to_start_page(caller: Caller) -> Redirect {
    Redirect::to(if caller.role == Role::Reviewer { "/inbox" } else { "/playground" })
}
