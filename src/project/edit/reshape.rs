//! Converts between a block mapping and a block list of one item by indentation alone, so that
//! comments stay on their lines when one response becomes a list of responses, or the reverse.

use super::{
    layout::{ContainerLayout, EntryLayout},
    render::indent_lines,
    rewrite::TextSplice,
};

pub(super) fn wrap_in_list(text: &str, mapping: &ContainerLayout) -> Option<TextSplice> {
    let range = mapping.entries.first()?.span.start..mapping.entries.last()?.end;
    Some((range.clone(), format!("- {}", indent_lines(&text[range], "  "))))
}

/// Replaces the one-item `list`, the value of the mapping entry `parent`, with its item.
pub(super) fn unwrap_list(
    text: &str,
    parent: &EntryLayout,
    list: &ContainerLayout,
) -> Option<TextSplice> {
    let [item] = list.entries.as_slice() else { return None };
    let range = item.span.start..item.end;
    let after_dash = text[range.clone()].strip_prefix('-')?;
    // A list may be level with its key, but a mapping must be indented further.
    if item.column <= parent.column {
        return Some((range, format!(" {after_dash}")));
    }
    let content = after_dash.trim_start_matches(' ');
    let dash_indent = " ".repeat(range.len() - content.len());
    Some((range, content.replace(&format!("\n{dash_indent}"), "\n")))
}
