//! Detects the formats and id patterns of strings.

use super::{BoundedCounter, CallSubject, OccurrenceStats};
use crate::profile::StringFormat;

const MAX_ID_BYTES: usize = 72;
const MAX_PATTERNS: usize = 8;
const MAX_SEGMENTS: usize = 6;
/// The string count per path above which only one in `SAMPLE_INTERVAL` subjects is analysed.
const SAMPLING_THRESHOLD: u64 = 10_000;
const SAMPLE_INTERVAL: u16 = 8;

/// Statistics of the strings at one path.
#[derive(Default)]
pub struct StringStats {
    /// The number of non-empty strings.
    pub count: u64,
    formats: Vec<(StringFormat, u64)>,
    /// `(layout, pattern)` pairs. A layout is an id with `a` replacing each alphanumeric segment.
    pub patterns: Vec<(String, IdPattern)>,
}

/// Statistics of the ids that share a layout.
pub struct IdPattern {
    pub occurrences: OccurrenceStats,
    pub segments: Vec<IdSegment>,
}

/// Statistics of one alphanumeric segment of an id, between punctuation characters.
pub struct IdSegment {
    pub classes: u8,
    pub length: [u8; 2],
    /// The letter count, if the segment is always that many letters followed only by digits.
    pub letters_before_digits: Option<u8>,
    /// The first character, if it is the same in every occurrence of the segment.
    pub initial: Option<u8>,
    pub strings: BoundedCounter<4>,
}

/// The bit flags of [`IdSegment::classes`].
pub struct CharClass;

impl CharClass {
    pub const DIGIT: u8 = 1;
    pub const LOWER_HEX: u8 = 2;
    pub const LOWER: u8 = 4;
    pub const UPPER_HEX: u8 = 8;
    pub const UPPER: u8 = 16;
    const PUNCTUATION: u8 = 32;
    const OTHER: u8 = 64;

    fn from_text(text: &str) -> u8 {
        let class = |byte| match byte {
            b'0'..=b'9' => Self::DIGIT,
            b'a'..=b'f' => Self::LOWER_HEX,
            b'g'..=b'z' => Self::LOWER,
            b'A'..=b'F' => Self::UPPER_HEX,
            b'G'..=b'Z' => Self::UPPER,
            b'-' | b'_' | b'#' | b'.' | b':' | b'/' | b'+' => Self::PUNCTUATION,
            _ => Self::OTHER,
        };
        text.bytes().fold(0, |classes, byte| classes | class(byte))
    }
}

impl StringStats {
    pub fn add(&mut self, text: &str, subject: CallSubject) {
        let sample = if self.count < SAMPLING_THRESHOLD { 1 } else { SAMPLE_INTERVAL };
        if text.is_empty() || !subject.is_sampled(sample) {
            return;
        }
        self.count += u64::from(sample);
        if let Some(format) = detect_format(text) {
            self.add_format(format, sample.into());
        } else if is_id(text) {
            self.add_id(text, subject, sample.into());
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        other
            .formats
            .into_iter()
            .for_each(|(format, occurrence_count)| self.add_format(format, occurrence_count));
        other.patterns.into_iter().for_each(|(layout, pattern)| self.add_pattern(layout, pattern));
    }

    pub fn find_dominant_format(&self) -> Option<StringFormat> {
        self.formats
            .iter()
            .find(|(_, occurrence_count)| occurrence_count * 10 >= self.count * 8)
            .map(|(format, _)| *format)
    }

    fn add_format(&mut self, format: StringFormat, occurrence_count: u64) {
        match self.formats.iter_mut().find(|(existing, _)| *existing == format) {
            Some((_, count)) => *count += occurrence_count,
            None => self.formats.push((format, occurrence_count)),
        }
    }

    fn add_id(&mut self, text: &str, subject: CallSubject, occurrence_count: u64) {
        let existing = self
            .patterns
            .iter()
            .position(|(existing, _)| existing.bytes().eq(compute_layout(text)));
        if let Some((_, pattern)) = existing.map(|index| &mut self.patterns[index]) {
            pattern.occurrences.add(subject, occurrence_count);
            pattern
                .segments
                .iter_mut()
                .zip(split_segments(text))
                .for_each(|(segment, text)| segment.add(text, subject));
        } else if self.patterns.len() < MAX_PATTERNS && split_segments(text).count() <= MAX_SEGMENTS
        {
            let segments = split_segments(text).map(|text| {
                let mut segment = IdSegment::from_text(text);
                segment.add(text, subject);
                segment
            });
            let mut pattern =
                IdPattern { occurrences: OccurrenceStats::default(), segments: segments.collect() };
            pattern.occurrences.add(subject, occurrence_count);
            self.patterns.push((compute_layout(text).map(char::from).collect(), pattern));
        }
    }

    fn add_pattern(&mut self, layout: String, incoming: IdPattern) {
        let Some((_, pattern)) = self.patterns.iter_mut().find(|(existing, _)| *existing == layout)
        else {
            return self.patterns.push((layout, incoming));
        };
        pattern.occurrences.merge(&incoming.occurrences);
        for (segment, incoming) in pattern.segments.iter_mut().zip(incoming.segments) {
            segment.widen_bounds(&incoming);
            segment.strings.merge_until_overflow(incoming.strings);
        }
    }
}

impl IdSegment {
    fn from_text(text: &str) -> Self {
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        let then_digits =
            letters < text.len() && CharClass::from_text(&text[letters..]) == CharClass::DIGIT;
        Self {
            classes: CharClass::from_text(text),
            length: [text.len() as u8; 2],
            letters_before_digits: then_digits.then_some(letters as u8),
            initial: text.bytes().next(),
            strings: BoundedCounter::default(),
        }
    }

    fn add(&mut self, text: &str, subject: CallSubject) {
        self.widen_bounds(&Self::from_text(text));
        self.strings.add_until_overflow(text, subject);
    }

    fn widen_bounds(&mut self, other: &Self) {
        self.classes |= other.classes;
        self.length = [self.length[0].min(other.length[0]), self.length[1].max(other.length[1])];
        self.letters_before_digits.take_if(|current| Some(*current) != other.letters_before_digits);
        self.initial.take_if(|current| Some(*current) != other.initial);
    }
}

fn split_segments(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|segment| !segment.is_empty())
}

fn compute_layout(text: &str) -> impl Iterator<Item = u8> {
    let in_segment = |a: &u8, b: &u8| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
    let parts = text.as_bytes().chunk_by(in_segment);
    parts.map(|part| if part[0].is_ascii_alphanumeric() { b'a' } else { part[0] })
}

/// Whether `text` is probably an id: it contains a digit, or is a short uppercase code.
fn is_id(text: &str) -> bool {
    let classes =
        if text.len() <= MAX_ID_BYTES { CharClass::from_text(text) } else { CharClass::OTHER };
    let is_code =
        (2..=8).contains(&text.len()) && classes & !(CharClass::UPPER | CharClass::UPPER_HEX) == 0;
    classes & CharClass::OTHER == 0 && (classes & CharClass::DIGIT != 0 || is_code)
}

fn detect_format(text: &str) -> Option<StringFormat> {
    match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] if matches_mask(text, "0000-00-00") => {
            match time {
                [] => Some(StringFormat::Date),
                [b'T' | b' ', time @ ..] if time.iter().any(|byte| b"Z+-".contains(byte)) => {
                    Some(StringFormat::DateTime)
                }
                [b'T' | b' ', _, _, b':', ..] => Some(StringFormat::LocalDateTime),
                _ => None,
            }
        }
        [_, _, b':', _, _, b':', _, _] if matches_mask(text, "00:00:00") => {
            Some(StringFormat::LocalTime)
        }
        [b'h', b't', b't', b'p', ..] if text.contains("://") => Some(StringFormat::Uri),
        bytes if bytes.len() == 36 && uuid::Uuid::try_parse(text).is_ok() => {
            Some(StringFormat::Uuid)
        }
        bytes if bytes.len() > 100 || !bytes.contains(&b'.') || bytes.contains(&b' ') => None,
        bytes if bytes.contains(&b'@') => Some(StringFormat::Email),
        _ if text.parse::<std::net::Ipv4Addr>().is_ok() => Some(StringFormat::Ipv4),
        _ => text.parse::<f64>().ok().map(|_| StringFormat::Decimal),
    }
}

/// Whether the start of `text` matches `mask`, in which `0` matches any digit.
fn matches_mask(text: &str, mask: &str) -> bool {
    let is_match = |(current, masked): (u8, u8)| {
        current == masked || masked == b'0' && current.is_ascii_digit()
    };
    text.bytes().zip(mask.bytes()).all(is_match)
}
