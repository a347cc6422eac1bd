//! An OTLP client, configured by the standard OpenTelemetry environment variables.

use std::time::Duration;

use opentelemetry_proto::tonic::{
    collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse},
    common::v1::InstrumentationScope,
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans, Span},
};
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::attributes::build_key_value;
use crate::model::{EnvironmentLookup, get_variable};

const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// The batch size limit, which is below the 4 MiB request limit of the strictest collectors.
const MAX_REQUEST_BYTES: usize = 2 << 20;

/// An export error. No variant contains a header or a full URL, which may contain secrets.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ExportError {
    #[error("{0}")]
    Setup(&'static str),
    #[error("failed to export traces to {origin}: {reason}")]
    DeliveryFailed { origin: String, reason: String },
}

/// A client for an OTLP/HTTP collector.
pub struct OtlpClient {
    url: Url,
    client: reqwest::Client,
    environment: EnvironmentLookup,
}

/// Whether the environment enables exporting arguments, results and messages.
pub fn is_content_capture_enabled(environment: &EnvironmentLookup) -> bool {
    get_variable(environment, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT").is_some_and(
        |value| ["true", "span_only", "span_and_event"].contains(&&*value.to_lowercase()),
    )
}

/// Builds the body of an OTLP request. Serialising it with serde produces OTLP/JSON.
pub fn build_request(
    spans: Vec<Span>,
    environment: &EnvironmentLookup,
) -> ExportTraceServiceRequest {
    let mut resource_attributes: indexmap::IndexMap<_, _> =
        [("service.name".to_owned(), "mockwright".to_owned())].into();
    resource_attributes.extend(
        get_variable(environment, "OTEL_RESOURCE_ATTRIBUTES").iter().flat_map(|l| parse_pairs(l)),
    );
    resource_attributes.extend(
        get_variable(environment, "OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)),
    );
    let attributes =
        resource_attributes.iter().filter_map(|(key, value)| build_key_value(key, value)).collect();
    let (name, version) = ("mockwright".into(), env!("CARGO_PKG_VERSION").into());
    let scope = Some(InstrumentationScope { name, version, ..Default::default() });
    let resource_spans = vec![ResourceSpans {
        resource: Some(Resource { attributes, ..Default::default() }),
        scope_spans: vec![ScopeSpans { scope, spans, ..Default::default() }],
        ..Default::default()
    }];
    ExportTraceServiceRequest { resource_spans }
}

impl OtlpClient {
    /// Returns `None` unless `environment` sets an endpoint and leaves tracing enabled.
    pub fn from_environment(environment: &EnvironmentLookup) -> Result<Option<Self>, ExportError> {
        let read = |name| get_variable(environment, name);
        let disabled = read("OTEL_SDK_DISABLED")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
            || read("OTEL_TRACES_EXPORTER").is_some_and(|names| !names.contains("otlp"));
        let address = read("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
            .or_else(|| read("OTEL_EXPORTER_OTLP_ENDPOINT").map(|base| build_traces_url(&base)));
        let Some(address) = address.filter(|_| !disabled) else { return Ok(None) };
        if read_setting(environment, "PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
            return Err(ExportError::Setup(
                "OTLP over gRPC is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, \
                 and use the collector's HTTP port, which is usually 4318",
            ));
        }
        Self::new(&address, parse_headers(environment)?, environment).map(Some)
    }

    /// Creates a client for the collector at `base`. Omits the configured headers if the configured
    /// endpoint has a different origin.
    pub fn from_base_url(base: &str, environment: &EnvironmentLookup) -> Result<Self, ExportError> {
        let origin = |address: &str| Url::parse(address).ok().map(|url| url.origin());
        let is_same_origin = read_setting(environment, "ENDPOINT")
            .is_none_or(|endpoint| origin(&endpoint) == origin(base));
        let headers = if is_same_origin { parse_headers(environment)? } else { HeaderMap::new() };
        Self::new(&build_traces_url(base), headers, environment)
    }

    fn new(
        address: &str,
        headers: HeaderMap,
        environment: &EnvironmentLookup,
    ) -> Result<Self, ExportError> {
        let url = crate::http::parse_http_url(address);
        let url = url.ok_or(ExportError::Setup(
            "the OTLP endpoint must be an http or https URL, as in http://localhost:4318",
        ))?;
        let client = crate::http::create_client_builder(&url)
            .default_headers(headers)
            .timeout(TIMEOUT)
            .build();
        let client =
            client.map_err(|_| ExportError::Setup("failed to build the OTLP HTTP client"))?;
        Ok(Self { url, client, environment: environment.clone() })
    }

    pub fn get_origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub async fn send_spans(&self, spans: Vec<Span>) -> Result<(), ExportError> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut spans = spans.into_iter().peekable();
        while let Some(span) = spans.next() {
            bytes += span.encoded_len();
            batch.push(span);
            if bytes > MAX_REQUEST_BYTES || spans.peek().is_none() {
                bytes = 0;
                let body =
                    build_request(std::mem::take(&mut batch), &self.environment).encode_to_vec();
                let to_error =
                    |reason| ExportError::DeliveryFailed { origin: self.get_origin(), reason };
                self.post_body_with_retries(body).await.map_err(to_error)?;
            }
        }
        Ok(())
    }

    async fn post_body_with_retries(&self, body: Vec<u8>) -> Result<(), String> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let request =
                self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/x-protobuf");
            let response =
                request.body(body.clone()).send().await.map_err(crate::http::describe_error)?;
            let status = response.status();
            match delays.next().filter(|_| matches!(status.as_u16(), 429 | 502..=504)) {
                Some(delay) => tokio::time::sleep(delay).await,
                None if status.is_success() => return check_rejected_spans(response).await,
                None => return Err(format!("the OTLP collector returned {status}")),
            }
        }
    }
}

async fn check_rejected_spans(response: reqwest::Response) -> Result<(), String> {
    let reply = ExportTraceServiceResponse::decode(response.bytes().await.unwrap_or_default());
    match reply
        .ok()
        .and_then(|reply| reply.partial_success)
        .filter(|partial| partial.rejected_spans > 0)
    {
        Some(partial) => Err(format!(
            "the OTLP collector rejected {} spans: {}",
            partial.rejected_spans, partial.error_message
        )),
        None => Ok(()),
    }
}

fn build_traces_url(base: &str) -> String {
    format!("{}/v1/traces", base.trim_end_matches('/').trim_end_matches("/v1/traces"))
}

fn parse_headers(environment: &EnvironmentLookup) -> Result<HeaderMap, ExportError> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    let header_list = read_setting(environment, "HEADERS").unwrap_or_default();
    parse_pairs(&header_list).map(header).collect::<Option<_>>().ok_or(ExportError::Setup(
        "OTEL_EXPORTER_OTLP_HEADERS must be comma-separated NAME=VALUE pairs",
    ))
}

fn parse_pairs(list: &str) -> impl Iterator<Item = (String, String)> {
    list.split(',').filter(|item| !item.trim().is_empty()).map(|item| {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        (name.trim().to_owned(), percent_decode_str(value.trim()).decode_utf8_lossy().into_owned())
    })
}

/// Reads `OTEL_EXPORTER_OTLP_TRACES_{name}`, or else `OTEL_EXPORTER_OTLP_{name}`.
fn read_setting(environment: &EnvironmentLookup, name: &str) -> Option<String> {
    get_variable(environment, &format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| get_variable(environment, &format!("OTEL_EXPORTER_OTLP_{name}")))
}
