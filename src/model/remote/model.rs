//! Requests a completion in the strictest output format that the server accepts.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use async_openai::{Client, error::OpenAIError};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    endpoint::ModelEndpoint,
    format::OutputFormat,
    provider::{COMPATIBLE_FORMATS, ModelProvider},
    reply,
    transport::HttpTransport,
};
use crate::{
    json,
    model::{Api, Completion, Model, ModelCapability, ModelConnector, ModelError, Request},
};

pub struct RemoteModel {
    name: String,
    /// The model name without the provider prefix.
    id: String,
    provider: &'static str,
    formats: &'static [OutputFormat],
    transport: Arc<HttpTransport>,
    client: OnceLock<Result<Client<ModelEndpoint>, ModelError>>,
    /// The index of the accepted fallback format, by the hash of each schema the server rejected.
    fallbacks: Mutex<HashMap<u64, usize>>,
    /// The API to use, set if the server reports that tools require the Responses API.
    required_api: OnceLock<Api>,
}

impl RemoteModel {
    pub fn new(
        provider: &ModelProvider,
        id: &str,
        connector: &ModelConnector,
    ) -> Result<Self, ModelError> {
        let name = format!("{}/{id}", provider.name);
        let endpoint = ModelEndpoint::from_provider(provider, connector)?;
        let is_generic_server = endpoint.is_custom && provider.name == "openai";
        let max_concurrency = provider.concurrent_requests;
        Ok(Self {
            transport: Arc::new(HttpTransport::new(
                name.clone(),
                endpoint,
                max_concurrency,
                connector,
            )?),
            name,
            id: id.to_owned(),
            provider: provider.name,
            formats: if is_generic_server { COMPATIBLE_FORMATS } else { provider.formats },
            client: OnceLock::new(),
            fallbacks: Mutex::default(),
            required_api: OnceLock::new(),
        })
    }

    fn get_initial_format_index(&self, request: &Request) -> usize {
        let fallbacks = self.fallbacks.lock();
        let key = (!fallbacks.is_empty()).then(|| json::derive_seed(request.schema.json()));
        key.and_then(|key| fallbacks.get(&key).copied()).unwrap_or(0)
    }

    fn is_possible_format_error(&self, error: &ModelError) -> bool {
        let ModelError::Refused { status, message, .. } = error else { return false };
        match status {
            400 | 422 | 501 => true,
            // OpenRouter returns 404 if no upstream provider supports the parameters.
            404 => self.provider == "openrouter",
            // llama.cpp and Ollama return 500 for a grammar that they cannot compile.
            500 => ["schema", "grammar", "parse"].iter().any(|word| message.contains(word)),
            _ => false,
        }
    }

    fn build_unavailable_error(&self, reason: impl ToString) -> ModelError {
        ModelError::Unavailable { model: self.name.clone(), reason: reason.to_string() }
    }
}

#[async_trait]
impl Model for RemoteModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Interprets
    }

    fn api(&self) -> Api {
        self.required_api.get().copied().unwrap_or_default()
    }

    async fn complete(&self, request: &Request) -> Result<Completion, ModelError> {
        let mut format_error = None;
        for (index, format) in
            self.formats.iter().enumerate().skip(self.get_initial_format_index(request))
        {
            let Some((mut body, lowered)) = format.build_body(request) else { continue };
            if self.provider == "openrouter" {
                // Without `require_parameters`, OpenRouter may route to a provider that ignores
                // the schema.
                body["provider"] = json!({"require_parameters": true});
            }
            match self.forward(Api::Chat, body).await {
                Ok(reply) => {
                    if format_error.is_some() {
                        self.fallbacks
                            .lock()
                            .insert(json::derive_seed(request.schema.json()), index);
                    }
                    return Ok(reply::parse_completion(&reply, &lowered));
                }
                Err(error) if self.is_possible_format_error(&error) => format_error = Some(error),
                Err(error) => return Err(error),
            }
        }
        Err(format_error.unwrap_or_else(|| {
            self.build_unavailable_error("no supported request format can express the schema")
        }))
    }

    async fn forward(&self, api: Api, body: Value) -> Result<Value, ModelError> {
        let Value::Object(mut body) = body else {
            return Err(self.build_unavailable_error("the request is not a JSON object"));
        };
        body.insert("model".into(), self.id.as_str().into());
        // The caller expects a non-streaming response.
        body.retain(|key, _| key != "stream" && key != "stream_options");
        if self.provider == "ollama"
            && let Some(limit) = body.shift_remove("max_completion_tokens")
        {
            body.insert("max_tokens".into(), limit);
        }
        let client = self.client.get_or_init(|| self.transport.clone().build_client());
        let client = client.as_ref().map_err(Clone::clone)?;
        let reply = match api {
            Api::Chat => client.chat().create_byot(body).await,
            Api::Responses => client.responses().create_byot(body).await,
        };
        let reply = reply.map_err(|error| match error {
            OpenAIError::Boxed(error) => error
                .downcast()
                .map_or_else(|other| self.build_unavailable_error(other), |error| *error),
            other => self.build_unavailable_error(other),
        });
        if let Err(ModelError::Refused { status: 400 | 404, message, .. }) = &reply
            && api == Api::Chat
            && message.contains("v1/responses")
        {
            self.required_api.get_or_init(|| Api::Responses);
        }
        reply
    }
}
