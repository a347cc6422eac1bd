//! A run's records, and the bindings that map tool calls to them.

mod bind;
mod coerce;
pub mod handler;
mod names;
mod read;
mod record;
mod record_match;
mod reply;
mod state;
mod transaction;

pub use bind::ToolBindings;
pub use coerce::{coerce_value, is_allowed_by_shape};
pub use names::{RecordKind, is_id_name, is_same_name};
pub use record::{ChangeType, Record, RecordChange, RecordKey};
pub use record_match::{ANY_OBJECT_PATTERN, BoundCall, RecordMatch};
pub use reply::Reply;
pub use state::{AnswerEffects, RecordStore};
pub use transaction::Transaction;
