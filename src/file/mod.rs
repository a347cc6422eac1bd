//! Reads users' files, writes them atomically, and reports errors with their positions.

mod comments;
mod csv_reader;
mod document;
mod dotenv;
mod error;
mod layout;
mod line_endings;
mod skipped;
mod suggest;
mod text_format;
mod write;

pub use csv_reader::{CsvReader, CsvRow, create_utf8_reader};
pub use document::{Document, MAX_FILE_BYTES, get_file_stem};
pub use dotenv::parse_variables;
pub use error::{FileError, FilePosition};
pub use layout::ColumnFilter;
pub use skipped::{SkipReason, SkippedLines};
pub use suggest::{find_closest_name, is_typo_of, suggest_name};
pub use text_format::{restore_line_endings, save_document};
pub use write::{
    check_path_writable, lock_file, remove_file_durably, sync_directory, write_file_atomically,
    write_file_durably, write_gitignore, write_json, write_json_durably, write_stream_atomically,
};
