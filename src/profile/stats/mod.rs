//! Response statistics in bounded memory. They contain unsanitized values, so they are never
//! written, printed or serialized: only `privacy` reads them.

mod counts;
mod histogram;
mod node;
mod scan;
mod strings;
mod subject;
mod tool;

pub(super) use counts::{BoundedCounter, OccurrenceStats, SubjectSet};
pub(super) use node::{ObjectStats, StatsNode};
pub(super) use strings::{CharClass, IdPattern, IdSegment, StringStats};
pub(super) use subject::{CallSubject, compute_hash};
pub(super) use tool::{ResponseStats, ToolStats};
