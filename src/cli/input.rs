//! Reads lines from stdin, which is a terminal or a pipe.

use std::io::{IsTerminal, Write};

use tokio::sync::mpsc;

use super::{
    exit::CliError,
    output::{BOLD, apply_style},
};

pub struct StdinReader {
    lines: mpsc::Receiver<std::io::Result<String>>,
    pub is_terminal: bool,
}

impl StdinReader {
    /// Reads stdin on a dedicated thread, since a blocking read in the runtime would prevent
    /// process exit.
    pub fn open() -> Self {
        let (sender, lines) = mpsc::channel(1);
        std::thread::spawn(move || {
            std::io::stdin().lines().try_for_each(|line| sender.blocking_send(line).ok())
        });
        Self { lines, is_terminal: std::io::stdin().is_terminal() }
    }

    /// Returns the next line, trimmed, or `None` on EOF or Ctrl-C.
    pub async fn read_line(&mut self, prompt: &str) -> Result<Option<String>, CliError> {
        if self.is_terminal {
            write!(anstream::stderr(), "{} ", apply_style(BOLD, prompt)).ok();
        }
        let line = tokio::select! {
            line = self.lines.recv() => line,
            _ = tokio::signal::ctrl_c() => None,
        };
        let line = line.transpose().map_err(|error| CliError::Usage(format!("stdin: {error}")))?;
        Ok(line.map(|line| line.trim_start_matches('\u{feff}').trim().to_owned()))
    }
}

/// Splits `line` into its first word and the remainder.
pub fn split_first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}
