//! The host state of one handler call, and the reasons for which the call can exit early.

use std::cell::{Cell, RefCell};

use jiff::ZonedDateTime;
use serde_json::Value;

use super::{ArgumentCounter, convert::JsValueReader, overlay::RecordOverlay};
use crate::json::Object;

/// One call of a handler.
#[derive(Debug, Clone)]
pub struct HandlerInvocation {
    pub tool: String,
    pub arguments: Value,
    /// The 1-based index of this call among the calls of `tool`.
    pub ordinal: u64,
    pub now: ZonedDateTime,
    /// The scenario's seed.
    pub seed: u64,
    pub variables: Object,
}

/// The reason that a handler exited without returning. Its writes are discarded.
#[derive(Debug, Clone, PartialEq)]
pub enum EarlyExit {
    /// The handler called `fail()`. `error` is the tool's error message or response body.
    Failed { error: Value, status: u16 },
    /// The handler called `pass()`, so the answer must be generated.
    Passed,
    /// The handler called `unanswered(reason)`.
    Declined(String),
    /// The handler threw, exceeded a limit, or read unknown or stale records.
    Faulted(String),
}

/// State shared with the host functions, which must be `'static`.
pub(super) struct HostState {
    pub invocation: HandlerInvocation,
    pub overlay: RefCell<RecordOverlay>,
    pub counter: RefCell<ArgumentCounter>,
    pub reader: JsValueReader,
    /// The count of random numbers generated in this call.
    pub random_count: Cell<u64>,
    /// The first early exit, which applies even if the handler catches its exception.
    pub early_exit: RefCell<Option<EarlyExit>>,
}

impl HostState {
    pub fn new(invocation: HandlerInvocation) -> Self {
        let (overlay, counter, reader, random_count, early_exit) = Default::default();
        Self { invocation, overlay, counter, reader, random_count, early_exit }
    }
}
