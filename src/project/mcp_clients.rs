//! Imports the servers in an MCP client's config as live targets. `mockwright.yaml` is committed,
//! so every possible secret is replaced by an environment variable.

use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{LiveTarget, LiveTargetSpec, OneOrMany};
use crate::{
    file::{Document, FileError},
    json::{self, join_pointer},
};

/// JSON Pointers to the server list in the configs of Claude, Cursor, Gemini, VS Code and Zed.
const SERVER_LIST_POINTERS: [&str; 4] =
    ["/mcpServers", "/servers", "/mcp/servers", "/context_servers"];

type LazyRegex = LazyLock<Option<Regex>>;
static STRING_OR_COMMENT: LazyRegex =
    LazyLock::new(|| Regex::new(r#"("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)"#).ok());
static VARIABLE_REFERENCE: LazyRegex =
    LazyLock::new(|| Regex::new(r"\$\{(?:(env|input):)?([\w-]+)(?::-[^}]*)?\}").ok());
/// Matches user info or a query in a URL, a `name=value` pair, or a long alphanumeric token.
static POSSIBLE_SECRET: LazyRegex = LazyLock::new(|| {
    Regex::new(r"://.*[@?]|[=:] *[^/\\=:\d ]|=\d|\d[A-Za-z\d]{11}|[A-Za-z\d]{11}\d|[A-Za-z]{24}|[\da-f]{8}-[\da-f]{4}").ok()
});
static SECRET_FLAG: LazyRegex = LazyLock::new(|| {
    Regex::new(r"(?i)^-.*(key|token|secret|pass|auth|credential|header)|^-[kpt]$").ok()
});

/// An MCP server from a client's config.
#[derive(Debug, Clone)]
pub struct ClientServer {
    /// The server name, sanitised for use as a file name and a source name.
    pub name: String,
    pub target: LiveTarget,
    /// The values redacted from `target`, keyed by the environment variable that replaces each.
    pub variables: IndexMap<String, String>,
}

/// Parses the servers in `document`, skipping disabled servers and Mockwright itself.
pub fn parse_client_servers(document: &Document) -> Result<Vec<ClientServer>, FileError> {
    let blank_comment = |found: &Captures| match found.get(1) {
        Some(string) => string.as_str().to_owned(),
        None => found[0].replace(|c| c != '\n', " "),
    };
    let document = Document::new(
        &document.path,
        replace_matches(&STRING_OR_COMMENT, &document.text, blank_comment),
    );
    let config = document.parse_values()?.pop().map(|(_, value)| value).unwrap_or_default();
    let found = SERVER_LIST_POINTERS
        .iter()
        .find_map(|pointer| Some((pointer, config.pointer(pointer).filter(|v| v.is_object())?)));
    let (pointer, servers) = found.ok_or_else(|| {
        FileError::new(&document.path, "the MCP client config has no `mcpServers` or `servers` key")
    })?;
    let is_included = |(_, entry): &(&str, &Value)| {
        let program = std::path::Path::new(entry["command"].as_str().unwrap_or_default());
        entry["disabled"] != true && program.file_stem().is_none_or(|name| name != "mockwright")
    };
    let read = |(name, entry)| {
        parse_server(name, entry)
            .map_err(|error| document.build_error_at(&join_pointer(pointer, name), error))
    };
    json::iter_entries(servers).filter(is_included).map(read).collect()
}

fn parse_server(name: &str, entry: &Value) -> Result<ClientServer, String> {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let mut redactor = SecretRedactor { server: &name, variables: IndexMap::new() };
    let address = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| entry[key].as_str());
    let spec = match (entry["command"].as_str(), address) {
        (Some(program), _) => LiveTargetSpec {
            mcp: OneOrMany(redactor.redact_command(program, json::as_list(&entry["args"]))),
            env: redactor.redact_values(&entry["env"]),
            ..LiveTargetSpec::default()
        },
        (None, Some(address)) => LiveTargetSpec {
            mcp: OneOrMany(vec![redactor.redact_value("URL", address, false)]),
            headers: redactor.redact_values(&entry["headers"]),
            ..LiveTargetSpec::default()
        },
        (None, None) => return Err(format!("MCP server `{name}` must set `command` or `url`")),
    };
    let variables = redactor.variables;
    Ok(ClientServer { name, target: spec.try_into()?, variables })
}

struct SecretRedactor<'a> {
    server: &'a str,
    variables: IndexMap<String, String>,
}

impl SecretRedactor<'_> {
    fn redact_command(&mut self, program: &str, arguments: &[Value]) -> Vec<String> {
        let mut words = vec![normalize_variables(program)];
        let mut is_secret = false;
        for (word, number) in arguments.iter().map(json::to_text).zip(1..) {
            words.push(self.redact_value(&format!("ARGUMENT_{number}"), &word, is_secret));
            is_secret = is_match(&SECRET_FLAG, &word) && !word.contains('=');
        }
        words
    }

    fn redact_values(&mut self, map: &Value) -> IndexMap<String, String> {
        let redact_entry = |(name, value): (&str, _)| {
            (name.to_owned(), self.redact_value(name, &json::to_text(value), true))
        };
        json::iter_entries(map).map(redact_entry).collect()
    }

    /// Returns `text` if it is safe to commit, and otherwise a `${VARIABLE}` reference to it.
    fn redact_value(&mut self, label: &str, text: &str, is_secret: bool) -> String {
        let text = normalize_variables(text);
        let literal_text = replace_matches(&VARIABLE_REFERENCE, &text, |_| String::new());
        let is_indirect = literal_text != text;
        if text.is_empty()
            || (is_indirect || !is_secret) && !is_match(&POSSIBLE_SECRET, &literal_text)
        {
            return text;
        }
        // The variable name includes the server name, so that servers never share an API key.
        let variable = format!("MCP_{}_{}", self.server, label).to_shouty_snake_case();
        self.variables.insert(variable.clone(), text);
        format!("${{{variable}}}")
    }
}

/// Converts each client's variable syntax in `text` to `${NAME}`.
fn normalize_variables(text: &str) -> String {
    replace_matches(&VARIABLE_REFERENCE, text, |found| {
        match (found.get(1).map(|kind| kind.as_str()), &found[2]) {
            (None, "workspaceFolder") => ".".to_owned(),
            (None, "userHome") => "${HOME}".to_owned(),
            (Some("input"), name) => format!("${{{}}}", name.to_shouty_snake_case()),
            (_, name) => format!("${{{name}}}"),
        }
    })
}

fn replace_matches(
    pattern: &LazyRegex,
    text: &str,
    replacer: impl FnMut(&Captures) -> String,
) -> String {
    pattern.as_ref().map_or(text.into(), |pattern| pattern.replace_all(text, replacer)).into_owned()
}

fn is_match(pattern: &LazyRegex, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
}
