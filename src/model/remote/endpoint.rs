//! Resolves a model's base URL and the API key that may be sent to it.

use async_openai::config::Config;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::provider::{ModelProvider, ProviderAddress};
use crate::model::{ModelConnector, ModelError};

const BASE_URL: &str = "MOCKWRIGHT_BASE_URL";
const API_KEY: &str = "MOCKWRIGHT_API_KEY";

/// A model's base URL and API key. Replaces async-openai's default configuration, which sends the
/// OpenAI key to any host.
#[derive(Clone)]
pub struct ModelEndpoint {
    url: Url,
    key: SecretString,
    headers: HeaderMap,
    /// The environment variable for the API key, which may be unset.
    pub key_variable: Option<&'static str>,
    /// Whether the base URL is user-configured instead of the provider's default.
    pub is_custom: bool,
}

impl ModelEndpoint {
    /// Resolves the endpoint of `provider`. A custom base URL applies to `openai/NAME`, and to any
    /// other hosted provider whose API key is unset.
    pub fn from_provider(
        provider: &ModelProvider,
        connector: &ModelConnector,
    ) -> Result<Self, ModelError> {
        let mut variables = provider.key_variables.iter().copied();
        let provider_key_variable = variables.find(|name| connector.get_variable(name).is_some());
        let lacks_key = provider_key_variable.is_none() && !provider.key_variables.is_empty();
        match connector.get_variable(BASE_URL).or_else(|| connector.settings.base_url.clone()) {
            Some(base_url) if lacks_key || provider.name == "openai" => {
                let url = parse_url(&base_url, "the base URL (MOCKWRIGHT_BASE_URL or `base_url`)")?;
                Ok(Self { is_custom: true, ..Self::new(url, Some(API_KEY), connector)? })
            }
            _ if lacks_key => Err(ModelError::Setup(format!(
                "{}/ models require an API key: set {}. For an OpenAI-compatible server, set {BASE_URL} \
                 and name the model `openai/NAME`",
                provider.name, provider.key_variables[0]
            ))),
            _ => Self::new(
                resolve_provider_url(&provider.address, connector)?,
                provider_key_variable,
                connector,
            ),
        }
    }

    fn new(
        url: Url,
        key_variable: Option<&'static str>,
        connector: &ModelConnector,
    ) -> Result<Self, ModelError> {
        let key = key_variable.and_then(|name| connector.get_variable(name));
        let mut headers = HeaderMap::new();
        if let Some((name, key)) = key_variable.zip(key.as_ref()) {
            let mut bearer = HeaderValue::try_from(format!("Bearer {key}")).map_err(|_| {
                ModelError::Setup(format!("{name} contains a line break or control character"))
            })?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let key = key.unwrap_or_default().into();
        Ok(Self { url, key, headers, key_variable, is_custom: false })
    }

    /// Returns the URL's scheme, host and port, which contain no credentials.
    pub fn get_origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn build_http_client(&self) -> reqwest::Result<reqwest::Client> {
        crate::http::create_client_builder(&self.url).build()
    }

    /// Redacts the API key in `text`, unless the key is shorter than `min_key_length` bytes.
    pub fn redact_key(&self, text: String, min_key_length: usize) -> String {
        match self.key.expose_secret() {
            key if key.len() >= min_key_length && text.contains(key) => text.replace(key, "[key]"),
            _ => text,
        }
    }
}

fn resolve_provider_url(
    address: &ProviderAddress,
    connector: &ModelConnector,
) -> Result<Url, ModelError> {
    let with_path = |mut url: Url, path: &str| {
        if !url.path().trim_end_matches('/').ends_with("/v1") {
            let prefix = url.path().split("/openai").next().unwrap_or_default();
            url.set_path(&format!("{}{path}", prefix.trim_end_matches('/')));
            url.set_query(None);
        }
        url
    };
    match address {
        ProviderAddress::Fixed(url) => parse_url(url, "the provider's base URL"),
        ProviderAddress::Azure => {
            let resource = connector.get_variable("AZURE_OPENAI_ENDPOINT").ok_or_else(|| {
                let fix = "set AZURE_OPENAI_ENDPOINT, as in https://RESOURCE.openai.azure.com";
                ModelError::Setup(format!("azure/ models require an endpoint URL: {fix}"))
            })?;
            Ok(with_path(parse_url(&resource, "AZURE_OPENAI_ENDPOINT")?, "/openai/v1"))
        }
        ProviderAddress::Ollama => {
            let host = connector.get_variable("OLLAMA_HOST").unwrap_or_else(|| "127.0.0.1".into());
            Ok(with_path(parse_url(&build_ollama_url(&host), "OLLAMA_HOST")?, "/v1"))
        }
    }
}

/// Builds a URL from `host`, which may omit the scheme, the host name or the port.
fn build_ollama_url(host: &str) -> String {
    match host {
        _ if host.contains("://") => host.to_owned(),
        _ if host.starts_with(':') => format!("http://127.0.0.1{host}"),
        _ if host.contains(':') && !host.ends_with(']') => format!("http://{host}"),
        _ => format!("http://{host}:11434"),
    }
}

/// Whether `address` is a Mockwright run's endpoint, `/runs/{id}/v1`, on any host.
pub fn is_run_url(address: &str) -> bool {
    let segments: Vec<_> = address.split(['/', '?']).collect();
    segments.windows(3).any(|segments| segments[0] == "runs" && segments[2] == "v1")
}

/// Parses `address` as an HTTP URL. The error names `source` and omits `address`, which may
/// contain a password.
fn parse_url(address: &str, source: &str) -> Result<Url, ModelError> {
    if is_run_url(address) {
        let fix = "use the model server's URL, since a run that calls itself would recurse forever";
        return Err(ModelError::Setup(format!("{source} is a Mockwright run's endpoint; {fix}")));
    }
    crate::http::parse_http_url(address).ok_or_else(|| {
        ModelError::Setup(format!(
            "{source} must be an HTTP or HTTPS URL, as in http://localhost:8080/v1"
        ))
    })
}

impl Config for ModelEndpoint {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        let base = self.url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let mut url = self.url.clone();
        url.set_path(&format!("{base}{path}"));
        url.into()
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        self.url.as_str()
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}
