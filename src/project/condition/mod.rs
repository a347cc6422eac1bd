//! Conditions on a call's arguments, used by mock cases, stop rules and expectations.

mod predicate;
mod set;
mod spec;

pub use predicate::contains_fragment;
pub use set::{ConditionMismatch, Conditions};
pub use spec::Predicates;
