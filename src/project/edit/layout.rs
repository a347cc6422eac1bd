//! Computes the byte ranges of the entries of a YAML mapping or list.

use std::ops::Range;

use serde_json::Value;
use yamlpath::{Document as Tree, Feature, Route};

use super::comments::{find_line_end, skip_nested_comments};

/// The source layout of a non-empty mapping or list.
pub(super) struct ContainerLayout<'v> {
    pub entries: Vec<EntryLayout<'v>>,
    /// Whether the container uses flow style (brackets) instead of block style.
    pub is_flow: bool,
    /// The indentation of an entry that starts a line.
    pub indent: String,
    /// Whether the first entry starts its line.
    pub is_multiline: bool,
}

/// The source range of one entry: `key: value`, `- item`, or an item in brackets.
pub(super) struct EntryLayout<'v> {
    pub route: Route<'v>,
    pub value: &'v Value,
    pub key: Option<(&'v str, Range<usize>)>,
    pub span: Range<usize>,
    pub column: usize,
    /// The end offset. In block style, includes the trailing comment and indented comment lines.
    pub end: usize,
    /// In flow style, the offset after the entry's comma and trailing comment. Otherwise `end`.
    pub separator_end: usize,
    pub is_alias: bool,
    pub is_in_flow: bool,
}

impl<'v> ContainerLayout<'v> {
    /// Computes the layout of `value` at `route`. Returns `None` if an entry has no source text,
    /// such as an entry from a merge key.
    pub fn new(tree: &Tree, route: &Route<'v>, value: &'v Value) -> Option<Self> {
        let text = tree.source();
        let full_span = if route.is_empty() {
            tree.top_feature().ok()
        } else {
            tree.query_exact(route).ok()?
        };
        let is_flow = text.get(get_span(&full_span?))?.starts_with(['{', '[']);
        let entry = |route, key, value| EntryLayout::new(tree, route, key, value, is_flow);
        let entries: Vec<_> = match value {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| entry(route.with_key(key.as_str()), Some(key.as_str()), value))
                .collect::<Option<_>>()?,
            Value::Array(items) => {
                let items = items.iter().enumerate();
                items
                    .map(|(i, item)| entry(route.with_key(i), None, item))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        };
        let line_prefix = get_line_prefix(text, entries.first()?.span.start);
        let is_multiline = line_prefix.trim().is_empty();
        let indent = if is_multiline {
            line_prefix.to_owned()
        } else {
            " ".repeat(line_prefix.chars().count())
        };
        let in_order = entries.windows(2).all(|pair| pair[0].separator_end <= pair[1].span.start);
        in_order.then_some(Self { entries, is_flow, indent, is_multiline })
    }

    /// Returns the offset of the line break before the comments directly above the first entry.
    pub fn find_comments_start(&self, text: &str) -> Option<usize> {
        let mut start = text.get(..self.entries.first()?.span.start)?.rfind('\n')?;
        while get_line_prefix(text, start).trim_start().starts_with('#') {
            start = text[..start].rfind('\n')?;
        }
        Some(start)
    }
}

impl<'v> EntryLayout<'v> {
    fn new(
        tree: &Tree,
        route: Route<'v>,
        key: Option<&'v str>,
        value: &'v Value,
        is_flow: bool,
    ) -> Option<Self> {
        let text = tree.source();
        let node =
            if key.is_some() { tree.query_key_only(&route) } else { tree.query_pretty(&route) }
                .ok()?;
        let full_span =
            if is_flow && key.is_none() { get_span(&node) } else { get_span(&node.parent()?) };
        let key = key.map(|key| (key, get_span(&node)));
        let value_text =
            text.get(key.as_ref().map_or(full_span.start, |(_, key)| key.end)..full_span.end)?;
        let is_alias = value_text.trim_start_matches([':', '-', ' ', '\n']).starts_with('*')
            && !value_text.starts_with("- -");
        let span = full_span.start..find_content_end(tree, full_span.end).max(full_span.start);
        let column = get_line_prefix(text, span.start).chars().count();
        let line_end = find_line_end(text, span.end);
        let end = if is_flow { span.end } else { skip_nested_comments(text, line_end, column) };
        let separator_end =
            if is_flow { end + measure_separator(&text[end..line_end]) } else { end };
        Some(Self {
            route,
            value,
            key,
            span,
            column,
            end,
            separator_end,
            is_alias,
            is_in_flow: is_flow,
        })
    }
}

/// Returns the length of the comma and the comment that `rest_of_line` starts with, if any.
fn measure_separator(rest_of_line: &str) -> usize {
    let after_comma = rest_of_line.trim_start().strip_prefix(',').unwrap_or(rest_of_line);
    let has_comment = after_comma.trim_start().starts_with('#');
    rest_of_line.len() - if has_comment { 0 } else { after_comma.len() }
}

fn get_span(feature: &Feature) -> Range<usize> {
    feature.location.byte_span.0..feature.location.byte_span.1
}

fn get_line_prefix(text: &str, offset: usize) -> &str {
    text[..offset].rsplit('\n').next().unwrap_or_default()
}

/// Moves `end` back over the trailing blank lines and comments that the parser includes in a block.
fn find_content_end(tree: &Tree, end: usize) -> usize {
    let text = tree.source();
    let mut end = text[..end].trim_end_matches([' ', '\t', '\n']).len();
    loop {
        let line = get_line_prefix(text, end);
        let hash_offsets = line.match_indices('#').map(|(offset, _)| end - line.len() + offset);
        match hash_offsets
            .into_iter()
            .find(|offset| tree.range_spanned_by_comment(*offset, offset + 1))
        {
            Some(comment) => end = text[..comment].trim_end_matches([' ', '\t', '\n']).len(),
            None => return end,
        }
    }
}
