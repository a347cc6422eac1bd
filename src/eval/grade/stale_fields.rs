//! Finds reads of record fields that a write may have changed without reporting it.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    json::{self, Object},
    project::Records,
    template::{TemplateScope, ValueTemplate},
    world::{RecordChange, RecordKind, is_same_name},
};

/// Matches `.name`, or a `[subscript]` with at most one level of nested subscripts.
static ACCESSOR: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^\s*(?:\.(\w+)|\[((?:[^\[\]]|\[[^\[\]]*\])*)\])").ok());

/// A run's records, and those that a write may have changed without reporting the new values.
pub struct StaleRecords<'a> {
    pub records: &'a Records,
    pub stale: &'a [RecordChange],
}

impl StaleRecords<'_> {
    /// Describes the first stale field under `path`, which is a prefix of kind, id and field name.
    pub fn find_stale_field_under(&self, path: &[String]) -> Option<String> {
        self.stale.iter().find_map(|RecordChange { kind, id, stale, .. }| {
            if path.first().is_some_and(|it| RecordKind::new(it) != *kind) || path.get(1).is_some_and(|it| it != id) {
                return None;
            }
            let of_kind = self.records.iter().find(|(key, _)| RecordKind::new(key) == *kind);
            let field_names: Vec<_> = of_kind.and_then(|(_, it)| it.get(id)).into_iter().flat_map(Object::keys).collect();
            let name = match path.get(2) {
                Some(name) if field_names.iter().any(|key| is_same_name(key, name) && !stale.contains(key)) => return None,
                Some(name) => name.as_str(),
                None if field_names.is_empty() => "fields",
                None => stale.first()?.as_str(),
            };
            Some(format!("a write to {kind} {id} did not report its changes, and no later response included its {name}"))
        })
    }

    /// Describes the first stale field that `template` can read. `column` is the table column that
    /// produced the run, or `None` if `records` is a top-level variable.
    pub fn find_stale_read(
        &self,
        template: &ValueTemplate,
        column: Option<&str>,
        scope: &TemplateScope,
    ) -> Option<String> {
        let root = column.unwrap_or("records");
        let mut names = (!self.stale.is_empty()).then(|| template.list_variables())?;
        names.retain(|name| name.split('.').next() == Some(root));
        let source = match template.get_source() {
            _ if names.is_empty() => return None,
            "" => Vec::from_iter(names).join(" "),
            source => source.to_owned(),
        };
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '"' | '\'');
        source.match_indices(root).find_map(|(start, _)| {
            let (before, after) = (&source[..start], &source[start + root.len()..]);
            if before.ends_with(is_word) || before.ends_with('.') || after.starts_with(is_word) {
                return None;
            }
            let path = parse_path(after, scope);
            match path.split_first().filter(|_| column.is_some()) {
                Some((first, rest)) => {
                    (first == "records").then(|| self.find_stale_field_under(rest))?
                }
                None => self.find_stale_field_under(&path),
            }
        })
    }
}

/// Returns the keys of the leading accessors in `source`, up to the first subscript that cannot be
/// evaluated.
fn parse_path(mut source: &str, scope: &TemplateScope) -> Vec<String> {
    let next_key = || {
        let captures = ACCESSOR.as_ref()?.captures(source)?;
        source = &source[captures[0].len()..];
        match captures.get(1) {
            Some(attribute) => Some(attribute.as_str().to_owned()),
            None => Some(json::to_text(
                &ValueTemplate::from_expression(&captures[2]).ok()?.render_value(scope).ok()?,
            )),
        }
    };
    std::iter::from_fn(next_key).collect()
}
