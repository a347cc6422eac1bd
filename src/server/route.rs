//! Route declarations: the required role, the request types and the response types.
//!
//! ```text
//! Route::post("/api/runs", Role::Contributor, "Start a run", start_run)
//!     .body::<Scenario>()
//!     .reply::<NewRun>(201)
//! ```
//!
//! A route that declares no reply, such as a page or another protocol's endpoint, has the same
//! access checks but is omitted from the OpenAPI document.

use axum::{
    handler::Handler,
    http::Method,
    response::{IntoResponse, Response},
    routing::{self, MethodFilter, MethodRouter},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{
    App, Problem, Role,
    access::{AccessRules, GuardedHandler},
};

/// The `role` argument of a route that needs no token.
pub const NO_AUTH: Option<Role> = None;

pub(super) const MAX_BODY_BYTES: usize = 16 << 20;
const JSON: &str = "application/json";

/// An HTTP route: its method, path, access rules, handler and OpenAPI metadata.
pub struct Route {
    /// The HTTP method, or `None` to match every method.
    pub method: Option<Method>,
    pub path: &'static str,
    pub summary: &'static str,
    pub(super) rules: AccessRules,
    pub(super) query: Option<SchemaBuilder>,
    pub(super) headers: Vec<(&'static str, &'static str)>,
    pub(super) body: Option<BodySpec>,
    pub(super) replies: Vec<(u16, Option<BodySpec>)>,
    mount: Box<dyn FnOnce(AccessRules) -> MethodRouter<App> + Send>,
}

pub(super) type SchemaBuilder = fn(&mut SchemaGenerator) -> Schema;

/// The media type and schema of a request or response body.
pub(super) struct BodySpec {
    pub media_type: &'static str,
    pub schema: Option<SchemaBuilder>,
}

macro_rules! methods {
    ($($name:ident: $method:expr),*) => {$(
        pub fn $name<H: Handler<T, App>, T: 'static>(
            path: &'static str,
            role: impl Into<Option<Role>>,
            summary: &'static str,
            handler: H,
        ) -> Self {
            Self::new($method, path, role.into(), summary, handler)
        }
    )*};
}

impl Route {
    methods! {
        get: Some(Method::GET), post: Some(Method::POST), put: Some(Method::PUT),
        patch: Some(Method::PATCH), delete: Some(Method::DELETE), any: None
    }

    fn new<H: Handler<T, App>, T: 'static>(
        method: Option<Method>,
        path: &'static str,
        role: Option<Role>,
        summary: &'static str,
        handler: H,
    ) -> Self {
        let filter = method.clone().and_then(|method| MethodFilter::try_from(method).ok());
        let mount = Box::new(move |rules| match filter {
            Some(filter) => routing::on(filter, GuardedHandler { handler, rules }),
            None => routing::any(GuardedHandler { handler, rules }),
        });
        let (query, headers, body, replies) = Default::default();
        Self {
            method,
            path,
            summary,
            rules: build_default_rules(role),
            query,
            headers,
            body,
            replies,
            mount,
        }
    }

    /// The minimum role, or `None` if the route needs no token.
    pub fn role(&self) -> Option<Role> {
        self.rules.role
    }

    /// Declares the query parameters as the fields of `T`.
    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    /// Declares an optional request header.
    pub fn header(mut self, name: &'static str, description: &'static str) -> Self {
        self.headers.push((name, description));
        self
    }

    pub fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(BodySpec::from_json_type::<T>()), ..self }
    }

    /// Declares a file upload of up to `max_bytes` as the request body.
    pub fn upload(self, media_type: &'static str, max_bytes: usize) -> Self {
        let rules = AccessRules { max_body_bytes: max_bytes, ..self.rules };
        Self { body: Some(BodySpec { media_type, schema: None }), rules, ..self }
    }

    /// Declares a JSON response. Every route may also respond with a [`Problem`].
    pub fn reply<T: JsonSchema>(self, status: u16) -> Self {
        self.with_reply(status, Some(BodySpec::from_json_type::<T>()))
    }

    /// Declares a response with no body.
    pub fn reply_empty(self, status: u16) -> Self {
        self.with_reply(status, None)
    }

    /// Declares a 200 response with a file or plain text. Call once per `media_type`.
    pub fn download(self, media_type: &'static str) -> Self {
        self.with_reply(200, Some(BodySpec { media_type, schema: None }))
    }

    /// Declares a 200 response of server-sent events, each with a `T` as its data.
    pub fn events<T: JsonSchema>(self) -> Self {
        let schema: SchemaBuilder = |generator| {
            let data = generator.subschema_for::<T>();
            json_schema!({"type": "object", "required": ["data"], "properties": {
                "id": {"type": "string"},
                "event": {"type": "string"},
                "data": {"type": "string", "contentMediaType": JSON, "contentSchema": data},
            }})
        };
        self.with_reply(
            200,
            Some(BodySpec { media_type: "text/event-stream", schema: Some(schema) }),
        )
    }

    /// Sets how a rejected request is rendered, for clients that cannot parse problem+json.
    pub fn with_rejection_renderer(self, render_rejection: fn(Problem) -> Response) -> Self {
        Self { rules: AccessRules { render_rejection, ..self.rules }, ..self }
    }

    fn with_reply(mut self, status: u16, content: Option<BodySpec>) -> Self {
        self.replies.push((status, content));
        self
    }

    pub(super) fn into_method_router(self) -> MethodRouter<App> {
        (self.mount)(self.rules)
    }
}

impl BodySpec {
    fn from_json_type<T: JsonSchema>() -> Self {
        Self { media_type: JSON, schema: Some(SchemaGenerator::subschema_for::<T>) }
    }
}

pub(super) fn build_default_rules(role: Option<Role>) -> AccessRules {
    AccessRules { role, max_body_bytes: MAX_BODY_BYTES, render_rejection: Problem::into_response }
}
