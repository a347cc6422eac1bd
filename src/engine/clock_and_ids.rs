//! The engine's injected dependencies: the system clock, id generation and an event observer.

use jiff::Timestamp;

/// Supplies the current time and new ids.
pub trait ClockAndIds: Send + Sync {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    /// Returns a short, URL-safe id for a run or a stop.
    fn new_id(&self) -> String {
        format!("{:016x}", rand::random::<u64>())
    }
}

/// An observer that is notified of each queued event. The callback blocks the run, so it must
/// return quickly.
pub trait EventObserver: Send + Sync {
    fn on_event_appended(&self, run: &super::Run, seq: u64);
}

/// A [`ClockAndIds`] implementation that uses the system clock and random ids.
#[derive(Debug, Clone, Copy)]
pub struct SystemClockAndIds;

impl ClockAndIds for SystemClockAndIds {}
