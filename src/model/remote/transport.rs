//! Sends one HTTP request under one deadline. All transport retries happen here.

use std::{sync::Arc, time::Duration};

use async_openai::{Client, error::OpenAIError, middleware::HttpRequestFactory};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout_at},
};

use super::{endpoint::ModelEndpoint, failure::RequestFailure, throttle::RateLimiter};
use crate::{
    model::{ModelConnector, ModelError, budget::RequestPermit},
    text::collapse_whitespace,
};

const MAX_RETRIES: u32 = 3;
/// The maximum number of retries after HTTP 429. The count resets when another request succeeds.
const MAX_RATE_LIMIT_RETRIES: u32 = 8;
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_MESSAGE_CHARS: usize = 500;
/// The minimum length of an API key that is redacted in replies. A shorter key is a placeholder
/// such as `ollama`, which a valid reply may contain.
const MIN_SECRET_BYTES: usize = 16;

pub struct HttpTransport {
    model: String,
    endpoint: ModelEndpoint,
    timeout: Duration,
    semaphore: Semaphore,
    throttle: RateLimiter,
}

impl HttpTransport {
    pub fn new(
        model: String,
        endpoint: ModelEndpoint,
        default_concurrency: usize,
        connector: &ModelConnector,
    ) -> Result<Self, ModelError> {
        let concurrency = connector.settings.max_concurrent_requests.unwrap_or(default_concurrency);
        if concurrency == 0 {
            return Err(ModelError::Setup("`max_concurrent_requests` must be at least 1".into()));
        }
        let semaphore = Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS));
        let timeout = connector.get_timeout()?;
        Ok(Self { model, endpoint, timeout, semaphore, throttle: RateLimiter::default() })
    }

    /// Builds a client whose errors are all boxed [`ModelError`]s.
    pub fn build_client(self: Arc<Self>) -> Result<Client<ModelEndpoint>, ModelError> {
        let http = self
            .endpoint
            .build_http_client()
            .map_err(|e| self.to_model_error(self.build_network_failure(e)))?;
        let client = Client::build(http.clone(), self.endpoint.clone());
        Ok(client.with_http_service(tower::service_fn(move |request| {
            let (transport, http) = (self.clone(), http.clone());
            async move {
                match transport.send(&http, &request).await {
                    Ok(body) => Ok(reqwest::Response::from(axum::http::Response::new(body))),
                    Err(failure) => {
                        Err(OpenAIError::Boxed(Box::new(transport.to_model_error(failure))))
                    }
                }
            }
        })))
    }

    async fn send(
        &self,
        http: &reqwest::Client,
        request: &HttpRequestFactory,
    ) -> Result<String, RequestFailure> {
        // Waiting for these permits does not count towards the timeout.
        let _concurrency_permit = self.semaphore.acquire().await;
        let mut permit = RequestPermit::acquire().await;
        let deadline = Instant::now() + self.timeout;
        let (mut retries, mut success_count) = (0, self.throttle.success_count());
        loop {
            let failure = match timeout_at(deadline, self.send_attempt(http, request)).await {
                Ok(Ok(body)) => {
                    permit.iter().for_each(|permit| permit.record_usage(&body));
                    return Ok(body);
                }
                Ok(Err(failure)) => failure,
                Err(_) => return Err(self.build_timeout_failure()),
            };
            drop(permit);
            let before = std::mem::replace(&mut success_count, self.throttle.success_count());
            if failure.is_rate_limit() && success_count > before {
                retries = 0;
            }
            match compute_backoff(&failure, retries)
                .filter(|delay| Instant::now() + *delay < deadline)
            {
                Some(delay) => sleep(delay).await,
                None => return Err(failure),
            }
            (retries, permit) = (retries + 1, RequestPermit::acquire().await);
            tracing::debug!(model = self.model, status = failure.status, "retrying");
        }
    }

    async fn send_attempt(
        &self,
        http: &reqwest::Client,
        request: &HttpRequestFactory,
    ) -> Result<String, RequestFailure> {
        let unsendable =
            |_| RequestFailure::without_status("failed to build the HTTP request".into(), false);
        let request = request.build().await.map_err(unsendable)?;
        let started = self.throttle.wait_until_ready().await;
        let mut response =
            http.execute(request).await.map_err(|error| self.build_network_failure(error))?;
        let body = crate::http::read_text_with_limit(&mut response, MAX_REPLY_BYTES).await;
        let too_large = || {
            RequestFailure::without_status(
                "the response body exceeds the limit of 32 MiB".into(),
                false,
            )
        };
        let body =
            body.map_err(|error| self.build_network_failure(error))?.ok_or_else(too_large)?;
        let status = response.status().as_u16();
        let Some(failure) = RequestFailure::from_response(status, response.headers(), &body) else {
            self.throttle.record_success();
            return Ok(self.endpoint.redact_key(body, MIN_SECRET_BYTES));
        };
        if failure.is_rate_limit() && failure.is_transient {
            let pause = failure.retry_after.map(|delay| delay.min(MAX_BACKOFF));
            // Ignore a `pause` of at least `timeout`, which would make queued requests time out.
            self.throttle.increase_interval(started, pause.filter(|pause| *pause < self.timeout));
        }
        Err(failure)
    }

    fn build_network_failure(&self, error: reqwest::Error) -> RequestFailure {
        let (origin, cause) = (self.endpoint.get_origin(), crate::http::describe_error(error));
        RequestFailure::without_status(format!("the connection to {origin} failed: {cause}"), true)
    }

    fn build_timeout_failure(&self) -> RequestFailure {
        let seconds = self.timeout.as_secs_f64();
        let message = format!("timed out after {seconds} s; MOCKWRIGHT_TIMEOUT sets the limit");
        RequestFailure::without_status(message, false)
    }

    fn to_model_error(&self, failure: RequestFailure) -> ModelError {
        let (model, message) = (self.model.clone(), self.endpoint.redact_key(failure.message, 4));
        let message = format!("{:.MAX_MESSAGE_CHARS$}", collapse_whitespace(&message));
        match (failure.status, self.endpoint.key_variable) {
            (Some(status @ 401), Some(variable)) => ModelError::Refused {
                model,
                status,
                message: format!("{message} (check {variable})"),
            },
            (Some(status), _) => ModelError::Refused { model, status, message },
            (None, _) => ModelError::Unavailable { model, reason: message },
        }
    }
}

/// Returns the backoff before the next retry, or `None` if the request must not be retried.
fn compute_backoff(failure: &RequestFailure, retries: u32) -> Option<Duration> {
    let max_retries = if failure.is_rate_limit() { MAX_RATE_LIMIT_RETRIES } else { MAX_RETRIES };
    let delay = failure.retry_after.unwrap_or(INITIAL_BACKOFF * 2u32.pow(retries)).min(MAX_BACKOFF);
    let jitter = (delay / 4).min(Duration::from_secs(1)).mul_f64(rand::random());
    (failure.is_transient && retries < max_retries).then_some(delay + jitter)
}
