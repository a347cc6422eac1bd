//! Parses a command line from a project file.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json;

/// A list of arguments, or a string split by shell quoting rules. It is not run in a shell.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct CommandLine(pub Vec<String>);

impl TryFrom<Value> for CommandLine {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let words: Vec<_> = match value {
            Value::String(line) => split_command(&line)?,
            Value::Array(words) => words.iter().map(json::to_text).collect(),
            _ => Vec::new(),
        };
        (!words.is_empty())
            .then_some(Self(words))
            .ok_or("`command` must be a string such as `python agent.py`, or a list of arguments")
    }
}

fn split_command(line: &str) -> Result<Vec<String>, &'static str> {
    let words = shlex::split(line).ok_or("`command` has an unterminated quoted string")?;
    if words.iter().any(|word| ["|", "&&", "||", ">", "<", ";"].contains(&word.as_str())) {
        return Err("`command` is not run in a shell; for shell operators, use [sh, -c, \"…\"]");
    }
    Ok(words)
}

impl JsonSchema for CommandLine {
    fn schema_name() -> Cow<'static, str> {
        "CommandLine".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A program and its arguments, as a string or a list. It is not run in a shell.",
            "type": ["string", "array"],
        })
    }
}
