//! The host, token, role and body-size checks that run before every handler.

use std::future::ready;

use axum::{
    body::Body,
    extract::{DefaultBodyLimit, Request},
    handler::Handler,
    http::{HeaderValue, header},
    response::Response,
};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, Either, Map},
};

use super::{
    Role, caller,
    token::{self, Credential},
};
use crate::server::{App, Problem};

/// A route's requirements for a request.
#[derive(Clone, Copy)]
pub struct AccessRules {
    pub role: Option<Role>,
    pub max_body_bytes: usize,
    pub render_rejection: fn(Problem) -> Response,
}

/// A handler wrapped in access checks. A tower layer would box and clone a service per request.
#[derive(Clone)]
pub struct GuardedHandler<H> {
    pub handler: H,
    pub rules: AccessRules,
}

impl<H: Handler<T, App>, T> Handler<T, App> for GuardedHandler<H> {
    type Future = Map<Either<H::Future, BoxFuture<'static, Response>>, fn(Response) -> Response>;

    fn call(self, mut request: Request, app: App) -> Self::Future {
        let response = match self.rules.authorize_request(&mut request, &app) {
            Ok(None) => Either::Left(self.handler.call(request, app)),
            Ok(Some(credential)) => {
                let response = self.handler.call(request, app.clone());
                Either::Right(
                    response
                        .map(move |response| end_stream_on_revocation(response, app, credential))
                        .boxed(),
                )
            }
            Err(problem) => Either::Right(ready((self.rules.render_rejection)(problem)).boxed()),
        };
        response.map(add_nosniff_header)
    }
}

impl AccessRules {
    fn authorize_request(
        &self,
        request: &mut Request,
        app: &App,
    ) -> Result<Option<Credential>, Problem> {
        let settings = app.settings();
        settings.hosts.validate_headers(request.headers(), settings.require_token)?;
        let (caller, credential) = token::authenticate_request(app, request.headers())?;
        if let Some(role) = self.role {
            caller.as_ref().ok_or_else(caller::build_unauthorized_problem)?.require_role(role)?;
        }
        if let Some(caller) = caller {
            request.extensions_mut().insert(caller);
        }
        DefaultBodyLimit::max(self.max_body_bytes).apply(request);
        Ok(credential)
    }
}

/// An event stream outlives its request, so `credential` is checked again before each event.
fn end_stream_on_revocation(response: Response, app: App, credential: Credential) -> Response {
    let media_type = response.headers().get(header::CONTENT_TYPE);
    if !media_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    let is_valid = move |_: &_| ready(matches!(credential.find_caller(&app), Ok(Some(_))));
    response.map(|body| Body::from_stream(body.into_data_stream().take_while(is_valid)))
}

/// Prevents a browser from MIME-sniffing a tool's output as HTML or a script.
fn add_nosniff_header(mut response: Response) -> Response {
    let value = HeaderValue::from_static("nosniff");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, value);
    response
}
