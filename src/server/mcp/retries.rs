//! Delays a retry that arrives before the original call's cancellation. A client that times out
//! sends both together, and a retry counts as a new call while the original caller is waiting.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::engine::{Answer, Call, EngineError, Run};

/// The duration after which a call is tracked in `SLOW_CALLS`. No client has a shorter timeout.
const SLOW_CALL_THRESHOLD: Duration = Duration::from_millis(250);
/// The maximum time that a call waits for an identical slow call to be cancelled.
const CANCELLATION_TIMEOUT: Duration = Duration::from_millis(500);

static SLOW_CALLS: Mutex<Vec<Arc<SlowCall>>> = Mutex::new(Vec::new());

struct SlowCall {
    run: String,
    call: Call,
    finished: CancellationToken,
}

/// A guard that removes a call's entry from [`SLOW_CALLS`] when dropped.
struct SlowCallGuard(Arc<SlowCall>);

pub async fn call_tool_with_retry_delay(run: &Run, call: Call) -> Result<Answer, EngineError> {
    let is_same = |slow: &&Arc<SlowCall>| {
        slow.run == run.id() && slow.call.tool == call.tool && slow.call.arguments == call.arguments
    };
    let earlier = SLOW_CALLS.lock().iter().find(is_same).cloned();
    if let Some(earlier) = earlier {
        tokio::time::timeout(CANCELLATION_TIMEOUT, earlier.finished.cancelled()).await.ok();
    }
    // `guard` is declared first so that it drops last, after the engine detects the disconnect.
    let mut guard = None;
    let mut answer = std::pin::pin!(run.call_and_wait(call.clone()));
    if let Ok(answer) = tokio::time::timeout(SLOW_CALL_THRESHOLD, &mut answer).await {
        return answer;
    }
    guard.replace(SlowCallGuard::new(run, call));
    answer.await
}

impl SlowCallGuard {
    fn new(run: &Run, call: Call) -> Self {
        let slow = Arc::new(SlowCall {
            run: run.id().to_owned(),
            call,
            finished: CancellationToken::new(),
        });
        SLOW_CALLS.lock().push(slow.clone());
        Self(slow)
    }
}

impl Drop for SlowCallGuard {
    fn drop(&mut self) {
        SLOW_CALLS.lock().retain(|slow| !Arc::ptr_eq(slow, &self.0));
        self.0.finished.cancel();
    }
}
