//! Finds log files, decompresses them, and detects their format from their first bytes.

use std::{
    fs,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;
use globset::GlobBuilder;
use walkdir::WalkDir;

use super::{LogReader, document, lines, record::RawJson, table, transcript};
use crate::file::{FileError, create_utf8_reader};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_LINES: usize = 50;
/// The extensions of the files read from a directory. Suffixes may follow, as in `calls.log.2.gz`.
const LOG_EXTENSIONS: [&str; 9] =
    ["jsonl", "ndjson", "json", "log", "har", "csv", "tsv", "yaml", "yml"];

enum LogFormat {
    Lines,
    /// One message per line, read by a single thread so that each result is paired with its call.
    Messages,
    Document,
    Yaml,
    Table,
}

/// Expands `source`, which is a file, a directory or a glob, to a list of files.
pub fn find_log_files(source: &Path) -> Result<Vec<PathBuf>, FileError> {
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[', '{']);
    if source.is_dir() {
        return walk_directory(source, |path| has_extension(path, &LOG_EXTENSIONS));
    }
    if source.exists() || !is_pattern(source) {
        return Ok(vec![source.into()]);
    }
    let pattern = Path::new(".").join(source).components().collect::<PathBuf>();
    let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
    let glob = glob.map_err(|error| FileError::new(source, error.kind()))?.compile_matcher();
    let directory =
        pattern.ancestors().find(|directory| directory.is_dir() || !is_pattern(directory));
    walk_directory(directory.unwrap_or(&pattern), |path| glob.is_match(path))
}

fn walk_directory(
    directory: &Path,
    predicate: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, FileError> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths = entries.map(|entry| entry.map(walkdir::DirEntry::into_path));
    let mut paths: Vec<_> = paths
        .collect::<Result<_, _>>()
        .map_err(|error| FileError::from_io(directory, "read", &error.into()))?;
    paths.retain(|path| path.is_file() && predicate(path));
    Ok(paths)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split('.').skip(1).any(|extension| extensions.contains(&extension))
}

/// Reads the log at `path`, or standard input if `path` is `-`. `readers` must not be empty.
pub fn read_log(path: &Path, readers: &mut [LogReader]) -> Result<(), FileError> {
    let failed = |error| FileError::from_io(path, "read", &error);
    let (mut source, mut start) = (open_log(path).map_err(failed)?, Vec::new());
    source.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start).map_err(failed)?;
    let log_format = detect_format(path, &String::from_utf8_lossy(&start));
    let source = Cursor::new(start).chain(source);
    match log_format {
        LogFormat::Lines => lines::read_lines(source, readers).map_err(failed),
        LogFormat::Messages => lines::read_lines(source, &mut readers[..1]).map_err(failed),
        LogFormat::Document => document::read_json(path, source, &mut readers[0]),
        LogFormat::Yaml => document::read_yaml(path, source, &mut readers[0]),
        LogFormat::Table => table::read_table(path, source, &mut readers[0]),
    }
}

fn open_log(path: &Path) -> io::Result<Box<dyn Read>> {
    let file: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) };
    let mut file = BufReader::with_capacity(64 << 10, file);
    Ok(match file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        true => Box::new(create_utf8_reader(MultiGzDecoder::new(file))),
        false => Box::new(create_utf8_reader(file)),
    })
}

fn detect_format(path: &Path, start: &str) -> LogFormat {
    let start = start.trim_start();
    let lines = start.lines().take(SAMPLE_LINES).map(str::trim_end);
    let records: Vec<_> = lines.filter_map(|line| RawJson(line).parse_record()).collect();
    let after_bracket = start.strip_prefix('[').map(str::trim_start);
    let is_array = after_bracket.is_some_and(|rest| rest.starts_with(['{', '[', ']']));
    // A line that starts with `]` means the records are in an array, not in JSON Lines.
    let ends_list = start.lines().take(SAMPLE_LINES).any(|line| line.starts_with(']'));
    let is_cassette = |line: &str| ["interactions:", "http_interactions:"].contains(&line.trim());
    match () {
        () if is_array => LogFormat::Document,
        () if records.iter().any(transcript::is_message) && !ends_list => LogFormat::Messages,
        () if !records.is_empty() && !ends_list || start.is_empty() => LogFormat::Lines,
        () if has_extension(path, &["jsonl", "ndjson"]) && !start.starts_with("{\n") => {
            LogFormat::Lines
        }
        () if start.starts_with('{') => LogFormat::Document,
        () if start.lines().take(SAMPLE_LINES).any(is_cassette) => LogFormat::Yaml,
        () => LogFormat::Table,
    }
}
