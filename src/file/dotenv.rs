//! Parses a `.env` file in the syntax of the Python and Node.js dotenv libraries.

use std::{collections::HashMap, sync::LazyLock};

use regex::{Captures, Regex};

use super::{Document, FileError};

/// Matches one entry, comment or empty line. A quoted value may span lines.
static ENTRY: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?x) \A [^\S\n]* (?: (?:export\s+)? (?<name>[\w.-]+) [^\S\n]* (?: = (?:
            [^\S\n]* (?: "(?<double>(?:[^"\\]|\\(?s:.))*)" | '(?<single>[^']*)' ) 
            | (?<bare> (?: [^\S\n]* [^\s"'] .*? )?? )
        ) )? )? (?: (?:\A|[^\S\n]+) (?:\#.*)? )? (?:\n|\z)"#,
    )
});
/// Matches an escape sequence or a variable reference.
static EXPANSION_TOKEN: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"\\(?<escaped>[n"\\$])|\$\{(?<braced>\w+)\}|\$(?<plain>\w+)"#));

/// Parses the variables in `document`. Errors never include a line, which may contain an API key.
pub fn parse_variables(document: &Document) -> Result<HashMap<String, String>, FileError> {
    let to_error = |message: String| FileError::new(&document.path, message);
    let pattern =
        |regex: &'static Result<Regex, _>| regex.as_ref().map_err(|e| to_error(format!("{e}")));
    let (entry, token) = (pattern(&ENTRY)?, pattern(&EXPANSION_TOKEN)?);
    let text = document.text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut offset) = (HashMap::new(), 0);
    while offset < text.len() {
        let Some(captures) = entry.captures(&text[offset..]) else {
            let line = text[..offset].matches('\n').count() + 1;
            return Err(to_error(format!("line {line} must be NAME=value, or a comment after #")));
        };
        let get_group = |name| captures.name(name).map(|group| group.as_str());
        let expand_value = |text, is_quoted| {
            token
                .replace_all(text, |it: &Captures| expand_token(it, is_quoted, &variables))
                .into_owned()
        };
        let value = (get_group("single").map(str::to_owned))
            .or_else(|| get_group("double").map(|text| expand_value(text, true)))
            .or_else(|| get_group("bare").map(|text| expand_value(text.trim(), false)));
        variables.extend(get_group("name").map(str::to_owned).zip(value));
        offset += captures[0].len();
    }
    Ok(variables)
}

/// Expands an escape sequence or a variable reference. An unquoted backslash is literal, as in a
/// Windows path, and so is an undefined `$NAME`, which may be part of an API key.
fn expand_token(token: &Captures, is_quoted: bool, defined: &HashMap<String, String>) -> String {
    let get_group = |name| token.name(name).map(|group| group.as_str());
    let value = |name: &str| std::env::var(name).ok().or_else(|| defined.get(name).cloned());
    let replaced = match get_group("escaped") {
        Some("n") if is_quoted => Some("\n".to_owned()),
        Some(letter) => (is_quoted || letter == "$").then(|| letter.to_owned()),
        None => get_group("braced").map(|name| value(name).unwrap_or_default()),
    };
    replaced.or_else(|| value(get_group("plain")?)).unwrap_or_else(|| token[0].to_owned())
}
