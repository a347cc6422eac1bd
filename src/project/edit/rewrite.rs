//! Rewrites a file's text to contain a new value. Only the changed entries are rendered again, and
//! the result is verified by parsing it.

use std::ops::Range;

use serde_json::{Value, json};
use yamlpath::{Document as Tree, Route};

use super::{
    align::{self, AlignedEntry},
    comments::{find_comments, find_line_end, read_comments},
    join::{RenderedEntry, YamlContainer},
    layout::{ContainerLayout, EntryLayout},
    render::{indent_lines, render_one_line, render_yaml},
    reshape::{unwrap_list, wrap_in_list},
};
use crate::{
    file::{Document, FileError, restore_line_endings},
    json,
};

/// The maximum number of rewrite passes. A change to an anchored value also changes its aliases,
/// which the next pass expands. Converting between a mapping and a list takes up to two more
/// passes.
const MAX_PASSES: usize = 6;

/// Returns the text of `document` with `new` at `value_index`, which is 0 outside JSON Lines.
pub fn rewrite_document(
    document: &Document,
    value_index: usize,
    new: &Value,
) -> Result<String, FileError> {
    let values = document.parse_values()?;
    let (span, old) =
        values.get(value_index).cloned().unwrap_or((0..document.text.len(), Value::Null));
    let text = document.text[span.clone()].replace("\r\n", "\n");
    let is_json = document.path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("jsonl")
    });
    let rewriter = DocumentRewriter { is_json, expands_aliases: false };
    let without_aliases =
        || DocumentRewriter { expands_aliases: true, ..rewriter }.run_pass(&text, &old, &old);
    let rewritten = rewriter
        .rewrite_text_until_equal(text.clone(), new)
        .or_else(|| rewriter.rewrite_text_until_equal(without_aliases()?, new))
        .or_else(|| {
            rewriter.rewrite_text_until_equal(rewriter.render_whole_document(&text, new)?, new)
        })
        .ok_or_else(|| {
            FileError::new(&document.path, "cannot rewrite the YAML file without losing comments")
                .with_fix("edit the file directly".to_owned())
        })?;
    let whole_text = apply_splice(&document.text, 0..document.text.len(), (span, rewritten));
    Ok(restore_line_endings(&document.text, &whole_text))
}

#[derive(Clone, Copy)]
struct DocumentRewriter {
    is_json: bool,
    expands_aliases: bool,
}

/// A byte range and its replacement text.
pub(super) type TextSplice = (Range<usize>, String);

impl DocumentRewriter {
    /// Rewrites `text` until it parses as `new`, in at most `MAX_PASSES` passes.
    fn rewrite_text_until_equal(self, mut text: String, new: &Value) -> Option<String> {
        for _ in 0..MAX_PASSES {
            let old: Value = match self.is_json {
                true => serde_json::from_str(&text).ok()?,
                false => Document::new("", &text).parse().ok()?,
            };
            if json::is_equal(&old, new) {
                return Some(text);
            }
            text = self.run_pass(&text, &old, new)?;
        }
        None
    }

    fn run_pass(self, text: &str, old: &Value, new: &Value) -> Option<String> {
        let tree = Tree::new(text).ok()?;
        let splice = self.rewrite_container(&tree, &Route::default(), old, new)?;
        Some(apply_splice(text, 0..text.len(), splice))
    }

    /// Renders `new` below the header comments of `text`. Returns `None` if `text` has other
    /// comments.
    fn render_whole_document(self, text: &str, new: &Value) -> Option<String> {
        if self.is_json {
            return Some(format!("{new:#}\n"));
        }
        let is_comment = |line: &&str| line.trim().is_empty() || line.trim().starts_with('#');
        let header: String = text.split_inclusive('\n').take_while(is_comment).collect();
        let rest = &text[header.len()..];
        let has_comments = rest.contains(" #") || rest.contains("\n#");
        let separator = if header.is_empty() || header.ends_with('\n') { "" } else { "\n" };
        let is_emptied = json::collect_leaves(new).iter().all(|(pointer, _)| pointer.is_empty());
        (!has_comments || is_emptied).then(|| format!("{header}{separator}{}", render_yaml(new)))
    }

    /// Reorders and rewrites the entries of the container at `route`, preserving their comments.
    fn rewrite_container<'v>(
        self,
        tree: &Tree,
        route: &Route<'v>,
        old: &'v Value,
        new: &Value,
    ) -> Option<TextSplice> {
        let aligned = match (old, new) {
            (Value::Object(old), Value::Object(new)) => align::align_fields(old, new),
            (Value::Array(old), Value::Array(new)) => align::align_items(old, new),
            _ => return None,
        };
        let layout = ContainerLayout::new(tree, route, old)?;
        // Header comments belong to the file, not to its first entry.
        let owns_comments = layout.is_multiline && !route.is_empty();
        let comments_start =
            owns_comments.then(|| layout.find_comments_start(tree.source())).flatten();
        let entries = aligned.iter().map(|entry| self.render_entry(tree, &layout, entry)).collect();
        YamlContainer { tree, layout: &layout, comments_start }.join_entries(entries)
    }

    fn render_entry<'t>(
        self,
        tree: &'t Tree,
        layout: &ContainerLayout,
        new: &AlignedEntry,
    ) -> RenderedEntry<'t> {
        let rendered = |body, displaced_comments| RenderedEntry {
            old_index: new.old_index,
            displaced_comments,
            body,
        };
        let Some(old) = new.old_index.map(|index| &layout.entries[index]) else {
            return rendered(self.render_new_entry(layout, new), Vec::new());
        };
        let Some(mut body) = self.patch_entry(tree, old, new.value) else {
            let mut body = self.render_new_entry(layout, new);
            let displaced_comments = transfer_comments(tree, old, &mut body);
            return rendered(body, displaced_comments);
        };
        if let Some(((_, span), key)) =
            old.key.as_ref().zip(new.key).filter(|((old, _), new)| old != new)
        {
            body.replace_range(..span.len(), &self.render_inline_value(&key.into()));
        }
        rendered(body, Vec::new())
    }

    /// Returns the source text of `old` patched to `new`, or `None` if the entry must be
    /// re-rendered.
    fn patch_entry(self, tree: &Tree, old: &EntryLayout, new: &Value) -> Option<String> {
        let (text, outer) = (tree.source(), old.span.start..old.end);
        let unchanged = json::is_equal(old.value, new).then(|| text[outer.clone()].to_owned());
        match (old.is_alias, self.expands_aliases) {
            (true, true) => None,
            (true, false) => unchanged,
            (false, false) if unchanged.is_some() => unchanged,
            (false, _) => self
                .rewrite_container(tree, &old.route, old.value, new)
                .or_else(|| self.convert_container(tree, old, new))
                .filter(|(inner, _)| outer.start <= inner.start && inner.end <= outer.end)
                .map(|splice| apply_splice(text, outer, splice))
                .or(unchanged),
        }
    }

    /// Applies one step of a mapping/list conversion from `old` to `new`, preserving comments.
    fn convert_container(self, tree: &Tree, old: &EntryLayout, new: &Value) -> Option<TextSplice> {
        if old.key.is_none() || find_comments(tree, old.span.start..old.end).is_empty() {
            return None;
        }
        let layout =
            ContainerLayout::new(tree, &old.route, old.value).filter(|layout| !layout.is_flow)?;
        match (old.value, new) {
            (Value::Object(_), Value::Array(items)) if items.iter().any(Value::is_object) => {
                wrap_in_list(tree.source(), &layout)
            }
            (Value::Array(items), Value::Object(_)) if items.len() > 1 => {
                self.rewrite_container(tree, &old.route, old.value, &json!([new]))
            }
            (Value::Array(items), Value::Object(_)) if items.iter().all(Value::is_object) => {
                unwrap_list(tree.source(), old, &layout)
            }
            _ => None,
        }
    }

    fn render_new_entry(
        self,
        layout: &ContainerLayout,
        AlignedEntry { key, value, .. }: &AlignedEntry,
    ) -> String {
        if !layout.is_flow {
            let single_entry = key.map_or_else(|| json!([value]), |key| json!({ key: value }));
            let block =
                Some(render_yaml(&single_entry)).filter(|text| !text.starts_with(['{', '[']));
            let start =
                || key.map_or("-".to_owned(), |key| self.render_inline_value(&key.into()) + ":");
            let text = block.unwrap_or_else(|| format!("{} {}", start(), render_one_line(value)));
            return indent_lines(&text, &layout.indent);
        }
        let value = match self.is_json && layout.is_multiline {
            true => indent_lines(&format!("{value:#}"), &layout.indent),
            false => self.render_inline_value(value),
        };
        key.map(|key| format!("{}: {value}", self.render_inline_value(&key.into())))
            .unwrap_or(value)
    }

    fn render_inline_value(self, value: &Value) -> String {
        if self.is_json { value.to_string() } else { render_one_line(value) }
    }
}

/// Copies the comments of `old` into `body`, the entry's new text. Returns the comments that cannot
/// be inserted.
fn transfer_comments<'t>(tree: &'t Tree, old: &EntryLayout, body: &mut String) -> Vec<&'t str> {
    let text = tree.source();
    if !text[old.span.clone()].contains('\n') && !body.contains('\n') {
        body.push_str(&text[old.span.end..old.end]);
        return Vec::new();
    }
    let first_line_end = find_line_end(text, old.span.start).min(old.end);
    // A comment would become part of a preceding block scalar, or comment out a flow-style comma.
    let inline_comment = find_comments(tree, old.span.start..first_line_end).pop();
    let Some(comment) = inline_comment.filter(|_| !old.is_in_flow) else {
        return read_comments(tree, old.span.start..old.end);
    };
    let spacing_start = text[..comment.start].trim_end().len();
    body.insert_str(find_line_end(body, 0), &text[spacing_start..comment.end]);
    read_comments(tree, first_line_end..old.end)
}

/// Returns `text[outer]` with the range `inner` replaced by `new`.
fn apply_splice(text: &str, outer: Range<usize>, (inner, new): TextSplice) -> String {
    [&text[outer.start..inner.start], &new, &text[inner.end..outer.end]].concat()
}
