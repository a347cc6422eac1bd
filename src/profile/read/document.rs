//! Streams records from a log that is one JSON document, such as a HAR file.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, Read},
    path::Path,
};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{
    LogReader,
    dispatch::RECORD_LIST_KEYS,
    record::{RawJson, RawObject},
};
use crate::file::{Document, FileError, MAX_FILE_BYTES};

const MAX_RECORD_BYTES: usize = 256 << 20;

/// Reads consecutive JSON documents until the end of `source`.
pub fn read_json(path: &Path, source: impl Read, reader: &mut LogReader) -> Result<(), FileError> {
    let buffered_bytes = &Cell::new(0);
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(LimitedReader {
        source,
        buffered_bytes,
    }));
    loop {
        buffered_bytes.set(0);
        let visitor = RecordVisitor { reader, buffered_bytes, is_wrapper: false };
        visitor.deserialize(&mut parser).map_err(|error| convert_parse_error(path, error))?;
        if parser.end().is_ok() {
            return Ok(());
        }
    }
}

/// Reads a VCR cassette. YAML cannot be streamed, so its size is limited to `MAX_FILE_BYTES`.
pub fn read_yaml(path: &Path, source: impl Read, reader: &mut LogReader) -> Result<(), FileError> {
    let mut text = String::new();
    let read = source.take(MAX_FILE_BYTES + 1).read_to_string(&mut text);
    if read.map_err(|error| FileError::from_io(path, "read", &error))? as u64 > MAX_FILE_BYTES {
        return Err(FileError::new(
            path,
            format!("the YAML log exceeds the size limit of {} MiB", MAX_FILE_BYTES >> 20),
        ));
    }
    let cassette: serde_json::Value = Document::new(path, text).parse().map_err(|error| {
        let line = error.position.map_or(1, |position| position.line);
        FileError::new(path, format!("invalid YAML log at line {line}"))
    })?;
    reader.read_line(&cassette.to_string());
    Ok(())
}

/// Reports only the position of `error`, because the parser's message may quote the log.
fn convert_parse_error(path: &Path, error: serde_json::Error) -> FileError {
    let location = format!("line {}, column {}", error.line(), error.column());
    match error {
        error if error.is_io() => FileError::from_io(path, "read", &error.into()),
        error if error.is_eof() => {
            FileError::new(path, format!("unexpected end of JSON at {location}"))
        }
        _ => FileError::new(path, format!("invalid JSON log at {location}")),
    }
}

/// A reader that fails when one record exceeds `MAX_RECORD_BYTES`, as in a gzip bomb.
struct LimitedReader<'a, R> {
    source: R,
    buffered_bytes: &'a Cell<usize>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.buffered_bytes.get() > MAX_RECORD_BYTES {
            let size = MAX_RECORD_BYTES >> 20;
            return Err(io::Error::other(format!(
                "a log record exceeds the size limit of {size} MiB"
            )));
        }
        self.source
            .read(buffer)
            .inspect(|count| self.buffered_bytes.update(|buffered_bytes| buffered_bytes + count))
    }
}

struct RecordVisitor<'a, 'b> {
    reader: &'a mut LogReader<'b>,
    /// The number of bytes read since the last record was dropped.
    buffered_bytes: &'a Cell<usize>,
    /// Whether this value only wraps a list of records. If true, its other keys are ignored.
    is_wrapper: bool,
}

impl<'de> DeserializeSeed<'de> for RecordVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for RecordVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        while let Some(record) = array.next_element::<Box<RawValue>>()? {
            self.reader.read_line(record.get());
            self.buffered_bytes.set(0);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        let mut fields: Vec<(String, Box<RawValue>)> = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            if fields.is_empty() && RECORD_LIST_KEYS.contains(&key.as_str()) {
                self.is_wrapper = true;
                object.next_value_seed(RecordVisitor {
                    reader: self.reader,
                    buffered_bytes: self.buffered_bytes,
                    is_wrapper: true,
                })?;
            } else if self.is_wrapper {
                object.next_value::<IgnoredAny>()?;
            } else {
                fields.push((key, object.next_value()?));
            }
        }
        if !self.is_wrapper {
            let fields = fields.iter().map(|(key, value)| (key.into(), RawJson(value.get())));
            self.reader.read_record(&RawObject(fields.collect()), 0);
        }
        Ok(())
    }
}
