//! The file error type, displayed with a line number, an excerpt and a suggested fix.

use std::{fmt, io, path::PathBuf};

const EXCERPT_WIDTH: usize = 100;

/// An I/O error on a file, or an error in its content.
#[derive(Debug, Clone, thiserror::Error)]
pub struct FileError {
    pub path: PathBuf,
    pub message: String,
    pub position: Option<Box<FilePosition>>,
    pub fix: Option<String>,
    /// The error kind of an I/O error, or `None` for invalid content.
    pub io: Option<io::ErrorKind>,
}

/// A 1-based line and column in a file.
#[derive(Debug, Clone)]
pub struct FilePosition {
    pub line: usize,
    pub column: usize,
    excerpt: String,
    caret: usize,
}

impl FilePosition {
    pub fn from_text(text: &str, line: usize, column: usize) -> Self {
        let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let skipped = column.saturating_sub(EXCERPT_WIDTH * 2 / 3);
        let excerpt = source.chars().skip(skipped).take(EXCERPT_WIDTH).collect();
        Self { line, column, excerpt, caret: (column - skipped).max(1) }
    }
}

impl FileError {
    pub fn new(path: impl Into<PathBuf>, message: impl fmt::Display) -> Self {
        Self {
            path: path.into(),
            message: message.to_string(),
            position: None,
            fix: None,
            io: None,
        }
    }

    /// Builds the error "cannot `action`: `error`", where `action` is a verb such as "read".
    pub fn from_io(path: impl Into<PathBuf>, action: &str, error: &io::Error) -> Self {
        Self { io: Some(error.kind()), ..Self::new(path, format!("cannot {action}: {error}")) }
    }

    pub fn with_position(self, position: Option<FilePosition>) -> Self {
        Self { position: position.map(Box::new), ..self }
    }

    pub fn with_fix(self, fix: impl Into<Option<String>>) -> Self {
        Self { fix: fix.into(), ..self }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, message) = (self.path.display(), &self.message);
        match self.position.as_deref() {
            None => write!(f, "{path}: {message}")?,
            Some(FilePosition { line, column, excerpt, caret }) => {
                writeln!(f, "{path}:{line}:{column}: {message}")?;
                write!(f, "{line:>5} | {excerpt}\n      | {:>caret$}", "^")?;
            }
        }
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}
