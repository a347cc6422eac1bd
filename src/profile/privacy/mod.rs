//! Privacy rules. A value is copied from the statistics to a profile only if a rule allows it.

mod keys;
mod logins;
mod messages;
mod names;
mod patterns;
mod rules;
mod sanitizer;
mod terms;
mod values;
mod vocabulary;

pub(super) use logins::{IdentityKind, LoginSet, could_be_login};
pub(super) use rules::PrivacyRules;
pub use sanitizer::{KeepCandidate, KeepCandidateKind};
pub(super) use sanitizer::{StatsSanitizer, compute_frequencies};
