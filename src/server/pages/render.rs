//! Renders templates, with a content security policy that allows only same-origin scripts.

use std::sync::LazyLock;

use axum::{
    http::{HeaderMap, HeaderName, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use minijinja::{Environment, value::Serde};
use rust_embed::RustEmbed;
use serde::Serialize;
use serde_json::{Value, json};

use crate::server::{Caller, Problem};

/// The content security policy. `trusted-types 'none'` rejects any string assigned as HTML.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; object-src 'none'; base-uri 'none'; \
    form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

const HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(RustEmbed)]
#[folder = "web/templates/"]
struct EmbeddedTemplates;

/// The page templates. Their names end in `.html`, which enables auto-escaping.
static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_loader(|name| {
        Ok(EmbeddedTemplates::get(name)
            .map(|file| String::from_utf8_lossy(&file.data).into_owned()))
    });
    environment
});

#[derive(Serialize)]
pub(super) struct WebPage {
    pub path: &'static str,
    pub title: &'static str,
    section: &'static str,
    script: &'static str,
}

impl WebPage {
    pub const fn new(
        path: &'static str,
        title: &'static str,
        section: &'static str,
        script: &'static str,
    ) -> Self {
        Self { path, title, section, script }
    }

    pub fn render_page(&self, Caller { name, role, has_token }: &Caller) -> Response {
        let caller = json!({"name": name, "role": role, "has_token": has_token});
        render_template(StatusCode::OK, "page.html", &json!({"page": self, "caller": caller}))
    }
}

/// Renders the sign-in form for a 401, and otherwise an error page.
pub(super) fn render_problem(Problem { status, detail, .. }: Problem) -> Response {
    let template = if status == StatusCode::UNAUTHORIZED { "sign-in.html" } else { "problem.html" };
    render_template(
        status,
        template,
        &json!({"title": status.canonical_reason(), "detail": detail}),
    )
}

/// Renders `problem` as HTML if the `Accept` header prefers it, and otherwise as JSON.
pub fn negotiate_problem_response(headers: &HeaderMap, problem: Problem) -> Response {
    let accepted = headers.get(header::ACCEPT).and_then(|types| types.to_str().ok());
    match accepted.is_some_and(|types| types.starts_with("text/html")) {
        true => render_problem(problem),
        false => problem.into_response(),
    }
}

fn render_template(status: StatusCode, template: &str, values: &Value) -> Response {
    match TEMPLATES.get_template(template).and_then(|template| template.render(Serde(values))) {
        Ok(html) => (status, HEADERS, Html(html)).into_response(),
        Err(error) => Problem::internal(error).into_response(),
    }
}
