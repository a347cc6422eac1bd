//! Fault injection tests: system failures, store corruption and malformed input.

mod crashes;
mod database;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(feature = "embedded")]
mod download;
mod formats;
mod fuzz;
#[cfg(target_os = "linux")]
mod limits;
mod multi_process;
mod mutation;
#[cfg(target_os = "linux")]
mod process_limits;
mod saved_files;
#[cfg(target_os = "linux")]
mod sync;
mod wal_checkpoint;
mod yaml_comments;

use serde_json::{Value, json};

use crate::support::project::CommandOutput;

fn build_order_call(tool: &str, id: impl ToString) -> Value {
    json!({"tool": tool, "arguments": {"order_id": id.to_string()}})
}

/// Arguments of a `call` command that samples one answer and saves its run.
const CALL_ARGUMENTS: [&str; 5] = ["call", "get_order", r#"{"order_id": "7"}"#, "--model", "none"];

#[track_caller]
fn assert_fails(output: &CommandOutput, code: i32, expected_message: &str) {
    let has_message =
        output.stderr.contains(expected_message) || output.stdout.contains(expected_message);
    assert!(
        output.code == code && has_message,
        "expected exit code {code} and message `{expected_message}`: {output:?}"
    );
}
