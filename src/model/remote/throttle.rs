//! Adaptive rate limiting for all of a model's requests.
//!
//! Each HTTP 429 increases the interval between requests, and each request halves it. This keeps
//! the rate just above the limit, whereas a full pause would leave capacity unused.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_INTERVAL: Duration = Duration::from_millis(250);
/// The maximum rounding error of `Retry-After`, which servers round up to whole seconds.
const RETRY_AFTER_ROUNDING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RateLimiter {
    /// A fair mutex, so requests start in FIFO order.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<RateLimiterState>,
}

#[derive(Default)]
struct RateLimiterState {
    interval: Duration,
    next_start: Option<Instant>,
    last_increase: Option<Instant>,
    success_count: u64,
}

impl RateLimiter {
    /// Waits until a request may start, and returns the start time.
    pub async fn wait_until_ready(&self) -> Instant {
        let _queue_guard = self.queue.lock().await;
        loop {
            match self.try_start_request() {
                Ok(now) => return now,
                Err(next_start) => sleep_until(next_start).await,
            }
        }
    }

    fn try_start_request(&self) -> Result<Instant, Instant> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        if let Some(next_start) = state.next_start.filter(|next_start| *next_start > now) {
            return Err(next_start);
        }
        state.next_start =
            (state.interval >= Duration::from_millis(1)).then(|| now + state.interval);
        state.interval /= 2;
        Ok(now)
    }

    /// Increases the interval after the request that began at `started` was rate-limited.
    pub fn increase_interval(&self, started: Instant, retry_after: Option<Duration>) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        // Requests that started before the last increase do not reflect the current interval.
        if state.last_increase.is_none_or(|last_increase| last_increase <= started) {
            state.interval = (state.interval * 4).clamp(MIN_INTERVAL, MAX_INTERVAL);
            state.last_increase = Some(now);
        }
        let pause = retry_after
            .unwrap_or_default()
            .saturating_sub(RETRY_AFTER_ROUNDING)
            .max(state.interval);
        state.next_start = state.next_start.max(Some(now + pause));
    }

    pub fn record_success(&self) {
        self.state.lock().success_count += 1;
    }

    /// Returns the number of successful requests. An increasing count shows that a rate-limiting
    /// server is still available.
    pub fn success_count(&self) -> u64 {
        self.state.lock().success_count
    }
}
