//! Bounded counters of occurrences and distinct subjects.

use super::CallSubject;

/// The anonymity threshold. Counting of distinct subjects stops at this value.
pub const MIN_SUBJECTS: usize = 5;

/// A set of up to `MIN_SUBJECTS` distinct subjects.
#[derive(Clone, Copy, Default)]
pub struct SubjectSet {
    first: [CallSubject; MIN_SUBJECTS],
    count: u8,
}

/// The occurrence count and distinct subjects of one value.
#[derive(Clone, Copy, Default)]
pub struct OccurrenceStats {
    pub occurrence_count: u64,
    pub subjects: SubjectSet,
}

/// The occurrences of up to `MAX` distinct strings.
#[derive(Default)]
pub struct BoundedCounter<const MAX: usize = 64> {
    entries: Vec<(Box<str>, OccurrenceStats)>,
    overflowed: bool,
}

impl SubjectSet {
    pub fn add(&mut self, subject: CallSubject) {
        if !self.has_enough_subjects()
            && !self.first[..self.count()].iter().any(|existing| existing.may_equal(&subject))
        {
            self.first[self.count()] = subject;
            self.count += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.first[..other.count()].iter().for_each(|subject| self.add(*subject));
    }

    pub fn count(&self) -> usize {
        self.count.into()
    }

    pub fn has_enough_subjects(&self) -> bool {
        self.count() == MIN_SUBJECTS
    }
}

impl OccurrenceStats {
    pub fn add(&mut self, subject: CallSubject, occurrence_count: u64) {
        self.occurrence_count += occurrence_count;
        self.subjects.add(subject);
    }

    pub fn merge(&mut self, other: &Self) {
        self.occurrence_count += other.occurrence_count;
        self.subjects.merge(&other.subjects);
    }
}

impl<const MAX: usize> BoundedCounter<MAX> {
    pub fn add(&mut self, text: &str, subject: CallSubject) {
        if let Some(occurrences) = self.get_or_insert_entry(text) {
            occurrences.add(subject, 1);
        }
    }

    /// Like `add`, but on overflow the counter is cleared and ignores further input.
    pub fn add_until_overflow(&mut self, text: &str, subject: CallSubject) {
        if !self.overflowed {
            self.add(text, subject);
            if self.overflowed {
                self.mark_overflowed();
            }
        }
    }

    pub fn mark_overflowed(&mut self) {
        *self = Self { entries: Vec::new(), overflowed: true };
    }

    pub fn merge(&mut self, other: Self) {
        self.overflowed |= other.overflowed;
        for (text, incoming) in other.entries {
            self.get_or_insert_entry(&text)
                .into_iter()
                .for_each(|occurrences| occurrences.merge(&incoming));
        }
    }

    /// Like `merge`, for counters filled by `add_until_overflow`.
    pub fn merge_until_overflow(&mut self, other: Self) {
        self.merge(other);
        if self.overflowed {
            self.mark_overflowed();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &OccurrenceStats)> {
        self.entries.iter().map(|(text, occurrences)| (&**text, occurrences))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.find_index(text).is_some()
    }

    pub fn is_complete(&self) -> bool {
        !self.overflowed
    }

    /// Returns the number of distinct strings, or `usize::MAX` after an overflow.
    pub fn count_distinct(&self) -> usize {
        if self.overflowed { usize::MAX } else { self.entries.len() }
    }

    /// Returns the index of `text`. Compares length, first byte and last byte before the full
    /// string.
    fn find_index(&self, text: &str) -> Option<usize> {
        let fingerprint = |text: &str| (text.len(), text.bytes().next(), text.bytes().next_back());
        self.entries.iter().position(|(existing, _)| {
            fingerprint(existing) == fingerprint(text) && &**existing == text
        })
    }

    fn get_or_insert_entry(&mut self, text: &str) -> Option<&mut OccurrenceStats> {
        let index = self.find_index(text);
        let index = index.unwrap_or(self.entries.len());
        if index == MAX {
            self.overflowed = true;
        } else if index == self.entries.len() {
            self.entries.push((text.into(), OccurrenceStats::default()));
        }
        self.entries.get_mut(index).map(|(_, occurrences)| occurrences)
    }
}
