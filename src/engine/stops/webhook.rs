//! Sends a webhook for each new stop, signed according to Standard Webhooks.

use std::time::Duration;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use serde_json::json;
use sha2::Sha256;
use tokio::sync::Semaphore;

use super::{Stop, queue::StopRecord};
use crate::{
    engine::{Engine, EngineError},
    http,
    model::get_variable,
};
use url::Url;

const URL_VARIABLE: &str = "MOCKWRIGHT_WEBHOOK_URL";
const SECRET_VARIABLE: &str = "MOCKWRIGHT_WEBHOOK_SECRET";
const TIMEOUT: Duration = Duration::from_secs(5);
/// The delay before each delivery attempt.
const ATTEMPT_DELAYS: [Duration; 3] =
    [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(2)];
const MAX_CONCURRENT_DELIVERIES: usize = 8;

/// The HTTP client and concurrency limit that an engine's webhook deliveries share.
pub(in crate::engine) struct WebhookNotifier {
    client: Mutex<Option<(Url, reqwest::Client)>>,
    slots: Semaphore,
}

/// A webhook delivery error. No variant contains the URL, which is often a secret.
#[derive(Debug, thiserror::Error)]
enum WebhookError {
    #[error("{SECRET_VARIABLE} must contain the signing secret, as text or as whsec_BASE64")]
    InvalidSecret,
    #[error("`webhook` or {URL_VARIABLE} must start with http:// or https://")]
    InvalidUrl,
    #[error("{0}")]
    DeliveryFailed(String),
}

impl Default for WebhookNotifier {
    fn default() -> Self {
        Self { client: Mutex::default(), slots: Semaphore::new(MAX_CONCURRENT_DELIVERIES) }
    }
}

impl Engine {
    /// Sends the webhook for each waiting stop that has no successful delivery.
    pub fn resend_missed_webhooks(&self) -> Result<(), EngineError> {
        if self.get_webhook_url().is_some() && self.0.stops.deliveries.is_empty() {
            let missed = self.store().list_unnotified_stops()?;
            missed.iter().for_each(|stored: &StopRecord| self.notify_webhook(&stored.stop));
        }
        Ok(())
    }

    /// Sends the `stop.created` webhook for `stop`. The payload omits the call's arguments, which
    /// may contain personal data. The receiver can fetch the arguments through the API.
    pub(in crate::engine) fn notify_webhook(&self, stop: &Stop) {
        let Some(url) = self.get_webhook_url() else { return };
        let Stop { id, run, scenario, tool, reason, deadline, stopped_at, .. } = stop;
        let data = json!({
            "id": id, "run": run, "scenario": scenario, "tool": tool, "reason": reason,
            "deadline": deadline,
        });
        let body = json!({"type": "stop.created", "timestamp": stopped_at, "data": data});
        let (engine, id) = (self.clone(), id.clone());
        self.0.stops.deliveries.spawn(async move {
            match engine.send_webhook_with_retries(&url, &id, &body.to_string()).await {
                Ok(()) => drop(engine.store().mark_stop_notified(&id)),
                Err(error) => tracing::warn!("webhook delivery failed for stop {id}: {error}"),
            }
        });
    }

    async fn send_webhook_with_retries(
        &self,
        url: &str,
        id: &str,
        body: &str,
    ) -> Result<(), WebhookError> {
        // The stop must be committed first, so that the receiver can answer it.
        self.store()
            .flush_writes()
            .await
            .map_err(|error| WebhookError::DeliveryFailed(error.to_string()))?;
        let mut sent = Ok(());
        for wait in ATTEMPT_DELAYS {
            tokio::time::sleep(wait).await;
            sent = self.send_webhook(url, id, body).await;
            if !matches!(sent, Err(WebhookError::DeliveryFailed(_))) {
                break;
            }
        }
        sent
    }

    async fn send_webhook(&self, url: &str, id: &str, body: &str) -> Result<(), WebhookError> {
        let webhook_notifier = &self.0.webhook_notifier;
        let _slot = webhook_notifier.slots.acquire().await;
        let timestamp = self.clock_and_ids().now().as_second();
        let signature = self
            .sign_payload(&format!("{id}.{timestamp}.{body}"))
            .ok_or(WebhookError::InvalidSecret)?;
        let url = http::parse_http_url(url).ok_or(WebhookError::InvalidUrl)?;
        let request = webhook_notifier
            .get_client(&url)?
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{signature}"))
            .body(body.to_owned());
        match request.send().await?.status() {
            status if status.is_success() => Ok(()),
            status => Err(WebhookError::DeliveryFailed(format!(
                "the webhook receiver returned HTTP {status}"
            ))),
        }
    }

    fn sign_payload(&self, content: &str) -> Option<String> {
        let secret = self.get_env_variable(SECRET_VARIABLE)?;
        let key = match secret.strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok()?,
            None => secret.into_bytes(),
        };
        let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(content);
        Some(BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }

    fn get_webhook_url(&self) -> Option<String> {
        self.get_env_variable(URL_VARIABLE).or_else(|| self.project().config.webhook.clone())
    }

    fn get_env_variable(&self, name: &str) -> Option<String> {
        get_variable(self.model_registry().environment(), name)
    }
}

impl WebhookNotifier {
    fn get_client(&self, url: &Url) -> Result<reqwest::Client, WebhookError> {
        let mut cached = self.client.lock();
        let client = match cached.take() {
            Some((cached_url, client)) if cached_url == *url => client,
            _ => http::create_client_builder(url).timeout(TIMEOUT).build()?,
        };
        Ok(cached.insert((url.clone(), client)).1.clone())
    }
}

impl From<reqwest::Error> for WebhookError {
    fn from(error: reqwest::Error) -> Self {
        Self::DeliveryFailed(http::describe_error(error))
    }
}
