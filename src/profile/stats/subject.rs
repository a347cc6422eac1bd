//! Hashed call subjects, which reveal only whether two calls may concern the same person.

use std::hash::{DefaultHasher, Hash, Hasher};

const MAX_VALUES: usize = 8;

/// The subject that a log declares, or else the values of the call's arguments.
#[derive(Clone, Copy, Default)]
pub struct CallSubject {
    /// The hashed values. A collision only makes two subjects count as one.
    hashes: [u16; MAX_VALUES],
    length: u8,
    source: SubjectSource,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SubjectSource {
    /// No argument is an id.
    #[default]
    Missing,
    /// The call has more than `MAX_VALUES` values, so a match with another subject may be missed.
    Overflowed,
    Inferred,
    Declared,
}

pub fn compute_hash(value: &(impl Hash + ?Sized)) -> u32 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() as u32
}

impl CallSubject {
    pub fn from_id(id: &impl Hash) -> Self {
        let mut hashes = [0; MAX_VALUES];
        hashes[0] = compute_hash(id) as u16;
        Self { hashes, length: 1, source: SubjectSource::Declared }
    }

    /// Adds the hash of `value`, unless the subject is declared or has overflowed.
    pub fn add_argument(&mut self, value: &str, is_id: bool) {
        if matches!(self.source, SubjectSource::Declared | SubjectSource::Overflowed) {
            return;
        }
        let Some(slot) = self.hashes.get_mut(usize::from(self.length)) else {
            self.source = SubjectSource::Overflowed;
            return;
        };
        (*slot, self.length) = (compute_hash(value) as u16, self.length + 1);
        if is_id {
            self.source = SubjectSource::Inferred;
        }
    }

    pub fn is_declared(&self) -> bool {
        self.source == SubjectSource::Declared
    }

    /// Whether `other` may be the same subject. One equal hash suffices, since request ids vary.
    pub fn may_equal(&self, other: &Self) -> bool {
        let is_unknown =
            |it: &Self| matches!(it.source, SubjectSource::Missing | SubjectSource::Overflowed);
        is_unknown(self) && is_unknown(other)
            || self.get_hashes().iter().any(|hash| other.get_hashes().contains(hash))
    }

    /// Whether this subject is in a sample of one in every `interval` subjects.
    pub fn is_sampled(&self, interval: u16) -> bool {
        self.hashes.into_iter().fold(0, u16::wrapping_add).is_multiple_of(interval)
    }

    fn get_hashes(&self) -> &[u16] {
        &self.hashes[..self.length.into()]
    }
}
