//! Prints the recorded answers that differ from those at a git revision.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process,
};

use super::diff::{AnswerChange, compare_files};
use crate::{
    cli::{
        exit::{CliError, Exit},
        flags::GlobalFlags,
        output,
    },
    file::Document,
    generate::{RECORDINGS_DIRECTORY, RecordingFile},
};

#[derive(clap::Subcommand)]
pub enum RecordingsCommand {
    /// Print the answers that were added, changed or deleted since a git revision, in call order.
    Diff {
        /// The revision to compare the working tree with.
        #[arg(default_value = "HEAD")]
        git_ref: String,
        #[arg(long, value_enum, default_value_t)]
        format: DiffFormat,
    },
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum DiffFormat {
    #[default]
    Text,
    /// Markdown, for a pull request comment.
    Markdown,
}

pub fn execute_command(
    RecordingsCommand::Diff { git_ref, format }: RecordingsCommand,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let changes = list_changes(&globals.load_project()?.root.join("."), &git_ref)?;
    if globals.json {
        output::print_json(&changes);
        return Ok(Exit::Success);
    }
    for (path, changes) in &changes {
        let lines = changes.iter().flat_map(AnswerChange::format_lines);
        match format {
            DiffFormat::Text => {
                output::print_line(output::apply_style(output::BOLD, path));
                lines.for_each(|line| print_diff_line(&line));
            }
            // Every diff line has a prefix and a name, so no line can close the code fence.
            DiffFormat::Markdown => output::print_line(output::sanitize_text(format_args!(
                "```diff\n@@ {} @@\n{}\n```",
                path.escape_debug(),
                lines.collect::<Vec<_>>().join("\n")
            ))),
        }
    }
    let answer_count = changes.values().map(Vec::len).sum();
    output::print_note(format_args!(
        "{} since {}.",
        output::format_count(answer_count, "changed answer"),
        output::sanitize_text(git_ref)
    ));
    Ok(Exit::Success)
}

fn print_diff_line(line: &str) {
    match line.chars().next() {
        Some('-') => output::print_line(output::apply_style(output::RED, line)),
        Some('+') => output::print_line(output::apply_style(output::GREEN, line)),
        _ => output::print_line(output::sanitize_text(line)),
    }
}

/// Returns the answers that changed since `git_ref`, keyed by file path relative to `root`.
fn list_changes(
    root: &Path,
    git_ref: &str,
) -> Result<BTreeMap<String, Vec<AnswerChange>>, CliError> {
    let directory = format!("{RECORDINGS_DIRECTORY}/");
    let listing =
        run_git(root, &["ls-tree", "-z", "--name-only", "--end-of-options", git_ref, &directory])?;
    let committed: BTreeSet<_> = listing.split('\0').map(str::to_owned).collect();
    let entries = root.join(&directory).read_dir().into_iter().flatten().flatten();
    let current: BTreeSet<_> =
        entries.map(|it| format!("{directory}{}", it.file_name().display())).collect();
    let mut changes = BTreeMap::new();
    for path in committed.union(&current).filter(|path| path.ends_with(".jsonl")) {
        let (mut old, mut new) = Default::default();
        if committed.contains(path) {
            let object = format!("{git_ref}:./{path}");
            let text = run_git(root, &["cat-file", "blob", "--end-of-options", &object])?;
            old = RecordingFile::parse(Document::new(object, text))?;
        }
        if current.contains(path) {
            new = RecordingFile::parse(Document::read(&root.join(path))?)?;
        }
        changes.insert(path.clone(), compare_files(&old, &new));
    }
    changes.retain(|_, changes| !changes.is_empty());
    Ok(changes)
}

fn run_git(root: &Path, arguments: &[&str]) -> Result<String, CliError> {
    let output = process::Command::new("git").arg("-C").arg(root).args(arguments).output();
    let output = output.map_err(|error| CliError::Failed(format!("cannot run git: {error}")))?;
    let decode = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
    match output.status.success() {
        true => Ok(decode(&output.stdout)),
        false => Err(CliError::Usage(format!("git: {}", decode(&output.stderr).trim()))),
    }
}
