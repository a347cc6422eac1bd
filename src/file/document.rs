//! Reads and parses a YAML or JSON file, and locates errors in its text.

use std::{
    fmt, fs,
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::UserMessageFormatter;

use super::{
    FileError, FilePosition,
    comments::{CommentTruncation, comment_hides_bracket, find_truncations},
    suggest_name,
};
use crate::{json, stack::run_on_large_stack};

/// The maximum size of a definition file, in bytes.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

const MAX_DEPTH: usize = 128;
/// A nesting depth that can be parsed on any thread's stack.
const STACK_SAFE_DEPTH: usize = 24;

/// The base limit on parser events replayed by YAML aliases. The limit grows by ten per file byte.
const BASE_ALIAS_EVENTS: usize = 100_000;
const MAX_ALIAS_EVENTS: usize = 2_000_000;

/// The maximum number of `accepts_prose` calls, each of which parses the file again. Further
/// truncated values are treated as free text.
const MAX_PROSE_PROBES: usize = 50;
const QUOTE_FIX: &str = "put the value in quotes, or add a space after `#` if it is a comment";

/// A file's path and text, retained so that later errors can report a line and column.
#[derive(Debug, Clone)]
pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::read_file_with_limit(path, MAX_FILE_BYTES)
    }

    pub(crate) fn read_file_with_limit(path: &Path, max_bytes: u64) -> Result<Self, FileError> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
            .map_err(|error| FileError::from_io(path, "read", &error))?;
        if bytes.len() as u64 > max_bytes {
            return Err(FileError::new(
                path,
                format!("file size exceeds the limit of {} MiB", max_bytes >> 20),
            ));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let document = Self::new(path, text);
        if malformed {
            let offset = document.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            let error = FileError::new(path, "the file is not UTF-8 text: invalid byte sequence")
                .with_position(document.get_position(offset));
            return Err(error.with_fix("save the file as UTF-8".to_owned()));
        }
        Ok(document)
    }

    /// Parses YAML, of which JSON is a subset.
    pub fn parse<T: DeserializeOwned + Send>(&self) -> Result<T, FileError> {
        let value = self.deserialize_yaml()?;
        let mut truncations = find_truncations(&self.text).enumerate();
        match truncations
            .find(|(index, it)| *index >= MAX_PROSE_PROBES || self.accepts_prose::<T>(*it))
        {
            Some((_, CommentTruncation { comment_start, .. })) => {
                let message = "` #` starts a YAML comment, which truncates this value";
                let error = FileError::new(&self.path, message)
                    .with_position(self.get_position(comment_start));
                Err(error.with_fix(QUOTE_FIX.to_owned()))
            }
            None => Ok(value),
        }
    }

    /// Whether the value at `truncation` is free text. Tested by appending a word and reparsing,
    /// which fails for a date or an enum variant.
    fn accepts_prose<T: DeserializeOwned + Send>(&self, truncation: CommentTruncation) -> bool {
        let (before, after) = self.text.split_at(truncation.scalar_end);
        Self::new(&self.path, format!("{before} word{after}")).deserialize_yaml::<T>().is_ok()
    }

    fn deserialize_yaml<T: DeserializeOwned + Send>(&self) -> Result<T, FileError> {
        self.parse_yaml_to_depth(STACK_SAFE_DEPTH).or_else(|error| {
            run_on_large_stack(|| self.parse_yaml_to_depth(MAX_DEPTH)).unwrap_or(Err(error))
        })
    }

    /// Like [`Self::parse`], but returns `T::default()` for an empty file.
    pub fn parse_or_default<T: DeserializeOwned + Send + Default>(&self) -> Result<T, FileError> {
        self.parse().map(Option::unwrap_or_default)
    }

    fn parse_yaml_to_depth<T: DeserializeOwned>(&self, depth: usize) -> Result<T, FileError> {
        let alias_limit = MAX_ALIAS_EVENTS.min(BASE_ALIAS_EVENTS + 10 * self.text.len());
        // `no` and `00123` are parsed as strings, since they may be a country code or an id.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_events: 20_000_000,
                max_nodes: 10_000_000,
                max_depth: depth,
                // An anchor may be aliased any number of times: only the expanded size is limited.
                enforce_alias_anchor_ratio: false,
                max_aliases: alias_limit,
                max_merge_keys: alias_limit,
                max_recorded_anchor_events: MAX_ALIAS_EVENTS,
            },
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: alias_limit },
        };
        serde_saphyr::from_str_with_options(&self.text, options)
            .map_err(|error| self.convert_yaml_error(&error))
    }

    /// Parses each top-level value of a JSON, JSON Lines or YAML file, with its byte range. JSON
    /// uses `serde_json`, which is many times faster than the YAML parser.
    pub fn parse_values(&self) -> Result<Vec<(Range<usize>, Value)>, FileError> {
        let as_yaml = || self.parse().map(|value| vec![(0..self.text.len(), value)]);
        if !self.text.trim_start().starts_with(['{', '[', '/']) {
            return as_yaml();
        }
        // YAML's flow style starts with the same characters as JSON.
        self.parse_json_values().or_else(|error| as_yaml().map_err(|_| error))
    }

    /// Returns the bytes in `span` as a separate document, preserving their line numbers.
    pub fn slice_document(&self, span: Range<usize>) -> Self {
        let lines_before = self.text.get(..span.start).unwrap_or_default().matches('\n').count();
        Self::new(&self.path, "\n".repeat(lines_before) + self.text.get(span).unwrap_or_default())
    }

    /// Builds an error at the value at `pointer`, or at its nearest ancestor in the file.
    pub fn build_error_at(&self, pointer: &str, message: impl fmt::Display) -> FileError {
        FileError::new(&self.path, message).with_position(self.locate_pointer(pointer))
    }

    fn parse_json_values(&self) -> Result<Vec<(Range<usize>, Value)>, FileError> {
        let mut stream = serde_json::Deserializer::from_str(&self.text).into_iter();
        let (mut values, mut start) = (Vec::new(), 0);
        while let Some(value) = stream.next() {
            let value = value.map_err(|error| {
                let position =
                    FilePosition::from_text(&self.text, error.line(), error.column().max(1));
                self.build_parse_error(strip_position(&error.to_string()), Some(position))
            })?;
            values.push((start..stream.byte_offset(), value));
            start = stream.byte_offset();
        }
        Ok(values)
    }

    fn convert_yaml_error(&self, error: &serde_saphyr::Error) -> FileError {
        let message = error.render_with_formatter(&UserMessageFormatter);
        let message = strip_position(&message);
        let position = error.location().map(|location| {
            FilePosition::from_text(
                &self.text,
                location.line() as usize,
                location.column() as usize,
            )
        });
        self.build_parse_error(message, position)
    }

    /// Builds a parse error, with a suggested fix for causes that the parser does not report, such
    /// as a no-break space.
    fn build_parse_error(&self, message: &str, position: Option<FilePosition>) -> FileError {
        let line = position.as_ref().map_or(1, |position| position.line);
        let has_no_break_space = |text: &str| {
            text.contains(":\u{a0}") || text.trim_start_matches([' ', '-']).starts_with('\u{a0}')
        };
        let space_fix = self.text.lines().take(line).position(has_no_break_space).map(|index| {
            format!("line {} has a no-break space; replace it with an ASCII space", index + 1)
        });
        let line_text =
            self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim_start();
        let is_integer =
            |kind: &str| kind.starts_with(['u', 'i']) && kind[1..].parse::<u8>().is_ok();
        let syntax_fix = match message.strip_prefix("invalid ") {
            _ if line_text.starts_with("```") => Some("remove the Markdown code fence"),
            _ if line_text.starts_with("//") => {
                Some("remove the comment; JSON does not support comments")
            }
            Some(kind) if is_integer(kind) => {
                Some("use an unquoted integer within the valid range")
            }
            _ if comment_hides_bracket(line_text) => Some(QUOTE_FIX),
            _ => None,
        };
        let fix = suggest_expected_name(message).or(syntax_fix.map(str::to_owned)).or(space_fix);
        FileError::new(&self.path, message).with_position(position).with_fix(fix)
    }

    fn locate_pointer(&self, pointer: &str) -> Option<FilePosition> {
        let tree = yamlpath::Document::new(&self.text).ok()?;
        let route =
            json::split_pointer(pointer).fold(yamlpath::Route::default(), |route, segment| {
                let by_index = segment.parse::<usize>().ok().map(|index| route.with_key(index));
                let routes = [Some(route.with_key(segment)), by_index];
                routes
                    .into_iter()
                    .flatten()
                    .find(|candidate| tree.query_exists(candidate))
                    .unwrap_or(route)
            });
        let found = tree.query_key_only(&route).or_else(|_| tree.query_pretty(&route)).ok()?;
        self.get_position(found.location.byte_span.0)
    }

    fn get_position(&self, offset: usize) -> Option<FilePosition> {
        let before = self.text.get(..offset)?;
        let column = before.rsplit('\n').next()?.chars().count() + 1;
        Some(FilePosition::from_text(&self.text, before.matches('\n').count() + 1, column))
    }
}

fn strip_position(message: &str) -> &str {
    message.rsplit_once(" at line ").map_or(message, |(message, _)| message)
}

/// Suggests a name from a serde `message` such as "unknown field `x`, expected one of a, b".
fn suggest_expected_name(message: &str) -> Option<String> {
    let (unknown, expected) = message.split_once(", expected")?;
    let names = expected.split(|c: char| !c.is_alphanumeric() && c != '_');
    suggest_name(
        unknown.split('`').nth(1)?,
        names.filter(|word| !["one", "of", "or"].contains(word)),
    )
}

/// Returns the file name without its extension: the default `name` of a definition.
pub fn get_file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
