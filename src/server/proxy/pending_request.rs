//! Logs a request as failed if its client disconnects before the reply.

use std::sync::Arc;

use tokio::{runtime::Handle, sync::OwnedMutexGuard};

use crate::engine::{Event, NotGradedCause, Run};

const DISCONNECT_REASON: &str =
    "the agent disconnected before the model replied, for example after a client timeout";

/// A request in progress. A disconnect drops it before [`Self::mark_completed`] is called.
pub struct PendingRequest {
    run: Run,
    fingerprint: u64,
    /// Guards held until the failure is logged, so that retries and grading wait for the log entry.
    guards: Option<(OwnedMutexGuard<()>, Arc<()>)>,
}

impl PendingRequest {
    pub async fn new(run: &Run, fingerprint: u64, retry_lock: OwnedMutexGuard<()>) -> Self {
        let registration =
            run.lock_state().await.conversation.proxied_requests.register_pending_request();
        Self { run: run.clone(), fingerprint, guards: Some((retry_lock, registration)) }
    }

    pub fn mark_completed(mut self) {
        self.guards = None;
    }
}

impl Drop for PendingRequest {
    fn drop(&mut self) {
        let (Some(guards), Ok(runtime)) = (self.guards.take(), Handle::try_current()) else {
            return;
        };
        let (run, request) = (self.run.clone(), self.fingerprint);
        runtime.spawn(async move {
            let _guards = guards;
            run.record_event(Event::ProxyFailed {
                request,
                cause: NotGradedCause::Provider,
                reason: DISCONNECT_REASON.into(),
            })
            .await
        });
    }
}
