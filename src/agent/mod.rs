//! The agent loop: a model calls tools and the gate answers them, until the model replies.
//!
//! The only state is the run's log, so a turn waiting at a stop holds no task, and any process can
//! call [`resume_turn`]. [`wire`] and [`answer_calls`] are also used by external agent loops.

mod calls;
pub mod external;
mod model_agent;
mod prompt;
mod tool_loop;
mod tool_policy;
mod turn;
pub mod wire;

pub use calls::{CallBatchOutcome, answer_calls};
pub use tool_policy::{ToolPolicyError, authorize_tools};
pub use turn::{
    ReplyOptions, begin_turn, cancel_turn, get_latest_turn, reply, resume_turn, validate_agent,
};

pub use crate::engine::{Turn, TurnOutcome};
