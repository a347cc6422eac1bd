//! The engine: runs, the gate that resolves tool calls, stops, and the event log.

mod answer;
mod budget;
mod builder;
mod call;
mod call_lock;
mod capture;
mod client_call;
mod clock_and_ids;
mod compile;
mod conversation;
mod edit;
mod error;
mod event;
mod fork;
mod gate;
mod grading;
pub mod live;
mod logging;
mod profiles;
mod proxied_requests;
mod prune;
mod recordings;
mod registry;
mod retry;
mod run;
mod run_config;
mod shared;
mod snapshot;
mod start;
mod state;
mod stops;
mod timeline;
mod trace;
mod trace_parent;
mod turn_locks;

pub use answer::{Answer, CallRecord, CaseRef, GateStage, Outcome, SkippedStage, Source};
pub use builder::EngineBuilder;
pub use call::{Call, MAX_ARGUMENT_DEPTH};
pub use capture::RunCapture;
pub use clock_and_ids::{ClockAndIds, EventObserver, SystemClockAndIds};
pub use compile::{CompileOptions, CompiledFiles};
pub use conversation::{
    Conversation, ConversationMessage, ConversationPosition, ModelTurn, ProxyMetadata,
    RequestedCall, Turn, TurnOutcome,
};
pub use edit::RunEdit;
pub use error::EngineError;
pub use event::{Event, RunStartData, Verdict};
pub use fork::{ForkOptions, ForkPoint, ForkedRun};
pub use gate::{APPROVAL_TOOL, CLOCK_TOOL, Route};
pub(crate) use gate::{render_response, resolve_live_target, validate_reply, with_hidden_outputs};
pub use grading::{Grade, Grading, InventedValue, NotGradedCause};
pub use profiles::list_live_calls;
pub use proxied_requests::{ProxiedRequest, ProxiedRequests};
pub use prune::PruneSummary;
pub use run::Run;
pub use run_config::{AttachedMockSet, RunConfig};
pub use shared::Engine;
pub use snapshot::{Snapshot, ToolRegistry};
pub use start::StartOptions;
pub use state::State;
pub use stops::{
    OnStop, ResponsePreview, STOP_POLL_INTERVAL, Stop, StopDecision, StopReview, StopSettings,
    StopStatus,
};
pub use timeline::TimelineEntry;
pub use trace::{Trace, TracedCall, UnspecifiedFields};
pub use trace_parent::TraceParent;
