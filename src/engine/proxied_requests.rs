//! An index of a run's requests to the OpenAI-compatible endpoint.

use std::{collections::HashMap, sync::Arc};

use super::{ConversationPosition, ModelTurn};

/// A request and its retries, with the model turns that it has produced.
#[derive(Debug, Clone)]
pub struct ProxiedRequest {
    pub id: u64,
    pub request: u64,
    pub anchor: ConversationPosition,
    pub turns: Vec<Arc<ModelTurn>>,
}

/// Proxied requests, indexed so that lookups take constant time.
#[derive(Debug, Default)]
pub struct ProxiedRequests {
    by_id: HashMap<u64, ProxiedRequest>,
    by_request: HashMap<u64, u64>,
    by_last_message: HashMap<u64, Vec<u64>>,
    by_reply: HashMap<String, u64>,
    /// A reference count of the requests in progress.
    pending: Arc<()>,
}

impl ProxiedRequests {
    /// Returns a guard that marks a request as pending until it is dropped.
    pub fn register_pending_request(&self) -> Arc<()> {
        self.pending.clone()
    }

    pub fn has_pending(&self) -> bool {
        Arc::strong_count(&self.pending) > 1
    }

    /// Returns the latest request with the fingerprint `request`.
    pub fn find_request_by_fingerprint(&self, request: u64) -> Option<&ProxiedRequest> {
        self.by_id.get(self.by_request.get(&request)?)
    }

    /// Returns the request whose provider response has the id `reply`.
    pub fn find_request_by_reply_id(&self, reply: &str) -> Option<&ProxiedRequest> {
        self.by_id.get(self.by_reply.get(reply)?)
    }

    /// Returns the requests whose last message has the fingerprint `message`, newest first.
    pub fn list_requests_after_message(
        &self,
        message: u64,
    ) -> impl Iterator<Item = &ProxiedRequest> {
        let ids = self.by_last_message.get(&message).into_iter().flatten();
        ids.rev().filter_map(|id| self.by_id.get(id))
    }

    pub(super) fn index_turn(&mut self, turn: &Arc<ModelTurn>) {
        let Some(relay) = &turn.relay else { return };
        let (id, request, anchor) = (relay.exchange, relay.request, relay.anchor);
        let exchange = self.by_id.entry(id).or_insert_with(|| {
            self.by_request.insert(request, id);
            self.by_last_message.entry(anchor.last).or_default().push(id);
            ProxiedRequest { id, request, anchor, turns: Vec::new() }
        });
        exchange.turns.push(turn.clone());
        self.by_reply.extend(relay.envelope["id"].as_str().map(|reply| (reply.to_owned(), id)));
    }
}
